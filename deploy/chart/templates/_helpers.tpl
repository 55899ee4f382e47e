{{- define "pullcord.name" -}}
{{- ternary .Release.Name (printf "%s-pullcord" .Release.Name) (contains "pullcord" .Release.Name) | trunc 54 | trimSuffix "-" -}}
{{- end }}

{{/* For objects outside the release's namespace, which another release of the same name must not share. */}}
{{- define "pullcord.qualifiedName" -}}
{{ include "pullcord.name" . }}:{{ .Release.Namespace }}
{{- end }}

{{- define "pullcord.selector" -}}
app.kubernetes.io/name: pullcord
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "pullcord.labels" -}}
{{ include "pullcord.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
pullcord.dev/protected: "true"
{{- end }}

{{/* `helm upgrade --reuse-values` from a release without these values leaves them unset. */}}
{{- define "pullcord.artifactClaim" -}}
{{ (.Values.artifacts).claim | default "" }}
{{- end }}

{{- define "pullcord.artifactStore" -}}
{{- $s3 := (.Values.artifacts).s3 }}
{{- if include "pullcord.artifactClaim" . }}
{{- if $s3 }}{{ fail "Set artifacts.s3 or artifacts.claim, not both." }}{{ end -}}
/artifacts
{{- else }}{{ $s3 | default "off" }}{{ end }}
{{- end }}

{{- define "pullcord.settings" -}}
{{- $derived := dict
  "PULLCORD_HOME" "/tmp/pullcord"
  "PULLCORD_ARTIFACT_STORE" (include "pullcord.artifactStore" .)
  "PULLCORD_DEFAULT_NAMESPACE" (first .Values.rbac.namespaces | default "default")
  "PULLCORD_SHUTDOWN_GRACE" .Values.shutdownGraceSeconds -}}
{{- with .Values.ingress.host }}
{{- $_ := set $derived "PULLCORD_PUBLIC_URL" (printf "%s://%s" (empty $.Values.ingress.tlsSecret | ternary "http" "https") .) }}
{{- end }}
{{- range $name, $value := .Values.settings }}
{{- $_ := set $derived $name $value }}
{{- end }}
{{- range $name, $value := $derived }}
- name: {{ $name | quote }}
  {{- /* As JSON, a large number keeps its digits. */}}
  value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
{{- end }}
{{- end }}

{{- define "pullcord.pod" -}}
# A Service named pullcord would otherwise add PULLCORD_ variables of its own.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
  {{- if include "pullcord.artifactClaim" . }}
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  {{- end }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- with .Values.nodeSelector }}
nodeSelector: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.tolerations }}
tolerations: {{- toYaml . | nindent 2 }}
{{- end }}
volumes:
  - name: tmp
    emptyDir: {}
  {{- with include "pullcord.artifactClaim" . }}
  - name: pullcord-artifacts
    persistentVolumeClaim: {claimName: {{ . | quote }}}
  {{- end }}
  {{- with .Values.extraVolumes }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{- define "pullcord.container" -}}
{{- $repository := required "Set image.repository. No image is published: build the Dockerfile and push it to your registry." .Values.image.repository -}}
image: {{ printf "%s:%s" $repository (toString (.Values.image.tag | default .Chart.AppVersion)) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
envFrom:
  - secretRef:
      name: {{ required "Set existingSecret to a Secret with DATABASE_URL, REDIS_URL and PULLCORD_SECRET_KEY." .Values.existingSecret | quote }}
env:
  {{- /* Named one by one, so that a pod does not start without them, on a database or a key of its own. */}}
  {{- range list "DATABASE_URL" "REDIS_URL" "PULLCORD_SECRET_KEY" }}
  - name: {{ . }}
    valueFrom:
      secretKeyRef: {name: {{ $.Values.existingSecret | quote }}, key: {{ . }}}
  {{- end }}
  {{- include "pullcord.settings" . | trim | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  {{- if include "pullcord.artifactClaim" . }}
  - {name: pullcord-artifacts, mountPath: /artifacts}
  {{- end }}
  {{- with .Values.extraVolumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
