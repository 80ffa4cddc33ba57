{{- if .Values.serviceMonitor.enabled -}}
# Apart from the TLS Service, which may face the world: metrics are plain HTTP, and name tenants.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "warpmill.name" . }}-metrics
  labels:
    {{- include "warpmill.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  selector: {{- include "warpmill.selector" . | nindent 4 }}
  ports:
    - name: metrics
      port: {{ .Values.ports.metrics }}
      targetPort: metrics
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "warpmill.name" . }}
  labels:
    {{- merge (dict) .Values.serviceMonitor.labels (include "warpmill.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: warpmill
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
      relabelings:
        # The node's name outlasts the pod's address.
        - sourceLabels: [__meta_kubernetes_pod_node_name]
          targetLabel: instance
{{- end }}
