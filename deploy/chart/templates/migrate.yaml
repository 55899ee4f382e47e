apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "pullcord.name" . }}-migrate
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "pullcord.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template:
    metadata:
      labels:
        {{- include "pullcord.labels" . | nindent 8 }}
        app.kubernetes.io/component: migrate
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      {{- include "pullcord.pod" . | nindent 6 }}
      containers:
        - name: migrate
          args: [migrate]
          {{- include "pullcord.container" . | nindent 10 }}
          resources: {{- toYaml .Values.worker.resources | nindent 12 }}
