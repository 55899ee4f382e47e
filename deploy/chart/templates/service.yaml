apiVersion: v1
kind: Service
metadata:
  name: {{ include "pullcord.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "pullcord.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "pullcord.selector" . | nindent 4 }}
    app.kubernetes.io/component: web
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
