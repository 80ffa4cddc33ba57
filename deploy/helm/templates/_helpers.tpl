{{/* Short enough for a Service's name with "-metrics" after it. */}}
{{- define "warpmill.name" -}}
{{- $name := ternary .Release.Name (printf "%s-warpmill" .Release.Name) (contains "warpmill" .Release.Name) -}}
{{- $name | trunc 55 | trimSuffix "-" -}}
{{- end }}

{{- define "warpmill.image" -}}
{{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
{{- end }}

{{- define "warpmill.labels" -}}
app.kubernetes.io/name: warpmill
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Selects the daemon's pods, and not the example's. */}}
{{- define "warpmill.selector" -}}
app.kubernetes.io/name: warpmill
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: daemon
{{- end }}

{{/* The fields of a pod that put it on the daemon's nodes, and let it pull the image. */}}
{{- define "warpmill.placement" -}}
{{- $fields := pick .Values "tolerations" "affinity" -}}
{{- $nodeSelector := dict -}}
{{- range $label, $value := .Values.nodeSelector -}}
  {{- if kindIs "string" $value }}{{ $_ := set $nodeSelector $label $value }}{{ end -}}
{{- end -}}
{{- $_ := set $fields "nodeSelector" $nodeSelector -}}
{{ toYaml $fields }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{/* The Secrets that the daemon mounts, by their directories under /etc/warpmill. */}}
{{- define "warpmill.secrets" -}}
config: {{ include "warpmill.name" . }}-config
{{- with .Values.tokensSecret }}
tokens: {{ quote . }}
{{- end }}
{{- if .Values.service.enabled }}
tls: {{ required "service.enabled needs service.tlsSecret: the daemon serves TCP only with TLS" .Values.service.tlsSecret | quote }}
{{- with .Values.service.clientCaSecret }}
client-ca: {{ quote . }}
{{- end }}
{{- end }}
{{- end }}
