{{- range $role := list "web" "worker" "watcher" }}
{{- $own := index $.Values $role }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "pullcord.name" $ }}-{{ $role }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "pullcord.labels" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $role }}
spec:
  replicas: {{ $own.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "pullcord.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $role }}
  template:
    metadata:
      labels:
        {{- include "pullcord.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $role }}
      {{- with $.Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "pullcord.name" $ }}
      terminationGracePeriodSeconds: {{ add $.Values.shutdownGraceSeconds 20 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "pullcord.selector" $ | nindent 14 }}
              app.kubernetes.io/component: {{ $role }}
      {{- include "pullcord.pod" $ | nindent 6 }}
      containers:
        - name: {{ $role }}
          args: [{{ $role }}, --host, 0.0.0.0, --port, "8000"]
          {{- include "pullcord.container" $ | nindent 10 }}
          ports:
            - {name: http, containerPort: 8000}
          resources: {{- toYaml $own.resources | nindent 12 }}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          {{- if eq $role "web" }}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 8
          lifecycle:
            # Requests keep coming until the Service has noticed that the pod is going.
            preStop:
              exec: {command: [sleep, "5"]}
          {{- end }}
{{- if gt (int $own.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "pullcord.name" $ }}-{{ $role }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "pullcord.labels" $ | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "pullcord.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $role }}
{{- end }}
{{- end }}
