{{- if .Values.service.enabled }}
{{- if not (or .Values.tokensSecret .Values.service.clientCaSecret) }}
  {{- fail "service.enabled needs tokensSecret or service.clientCaSecret: a remote client must prove who it is" }}
{{- end -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "warpmill.name" . }}
  labels: {{- include "warpmill.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "warpmill.selector" . | nindent 4 }}
  # A workspace lives in one daemon, and a client can stripe a transfer only over the connections
  # that reach that one.
  sessionAffinity: ClientIP
  sessionAffinityConfig:
    clientIP:
      timeoutSeconds: 86400
  {{- if ne .Values.service.type "ClusterIP" }}
  # Keeps the client's own address, by which the affinity goes.
  externalTrafficPolicy: Local
  {{- end }}
  ports:
    - name: tls
      # A mesh or a load balancer must pass TLS through to the daemon.
      appProtocol: tls
      port: {{ .Values.service.port }}
      targetPort: grpc
{{- end }}
