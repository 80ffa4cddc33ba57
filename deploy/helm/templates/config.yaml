apiVersion: v1
kind: Secret
metadata:
  name: {{ include "warpmill.name" . }}-config
  labels: {{- include "warpmill.labels" . | nindent 4 }}
stringData:
  config.txtpb: |
    # proto-message: warpmill.v1.Config
    {{- if .Values.service.enabled }}
    tls {
      certificate_file: "/etc/warpmill/tls/tls.crt"
      key_file: "/etc/warpmill/tls/tls.key"
      {{- if .Values.service.clientCaSecret }}
      client_ca_file: "/etc/warpmill/client-ca/ca.crt"
      {{- end }}
    }
    {{- end }}
    {{- with .Values.config }}
    {{- . | replace "\r\n" "\n" | trimPrefix "\ufeff" | nindent 4 }}
    {{- end }}
