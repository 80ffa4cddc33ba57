{{- $secrets := include "warpmill.secrets" . | fromYaml }}
{{- $resources := deepCopy .Values.resources }}
{{- if .Values.gpu.count }}
  {{- $_ := set $resources.limits .Values.gpu.resource (int .Values.gpu.count) }}
{{- else if contains "cuda" .Values.devices }}
  {{- fail (printf "devices is %q, but gpu.count is 0; ask for a GPU, or set devices to cpu" .Values.devices) }}
{{- end }}
{{- $uid := int .Values.uid }}
{{- $group := int .Values.socketGroup -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "warpmill.name" . }}
  labels: {{- include "warpmill.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "warpmill.selector" . | nindent 6 }}
  updateStrategy:
    type: RollingUpdate
    # A new pod needs the old one's GPUs and its lock on the socket directory.
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  template:
    metadata:
      labels: {{- include "warpmill.selector" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "warpmill.placement" . | nindent 6 }}
      {{- with .Values.runtimeClassName }}
      runtimeClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The daemon takes up to 10 s more than the drain to cancel what is left.
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 15 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: {{ $uid }}
        runAsGroup: {{ $group }}
        fsGroup: {{ $group }}
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        # The kubelet makes a hostPath for root, and fsGroup does not apply to one.
        - name: own-directories
          image: {{ include "warpmill.image" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [chown, "{{ $uid }}:{{ $group }}", /run/warpmill, /var/cache/warpmill]
          securityContext:
            runAsNonRoot: false
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [CHOWN]
          resources:
            limits:
              cpu: 100m
              memory: 64Mi
          volumeMounts:
            - {name: sockets, mountPath: /run/warpmill}
            - {name: kernel-cache, mountPath: /var/cache/warpmill}
      containers:
        - name: warpmilld
          image: {{ include "warpmill.image" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [warpmilld]
          args:
            - --devices={{ .Values.devices }}
            - --socket_dir=/run/warpmill
            - --socket_group={{ $group }}
            - --kernel_cache=/var/cache/warpmill
            - --config=/etc/warpmill/config/config.txtpb
            - --drain_timeout={{ int .Values.drainSeconds }}s
            - --health={{ .Values.bindAddress }}:{{ .Values.ports.health }}
            - --metrics={{ .Values.bindAddress }}:{{ .Values.ports.metrics }}
            {{- if .Values.service.enabled }}
            - --listen={{ .Values.bindAddress }}:{{ .Values.ports.grpc }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: health, containerPort: {{ .Values.ports.health }}}
            - {name: metrics, containerPort: {{ .Values.ports.metrics }}}
            {{- if .Values.service.enabled }}
            - {name: grpc, containerPort: {{ .Values.ports.grpc }}}
            {{- end }}
          startupProbe:
            grpc: {port: {{ .Values.ports.health }}}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          # After a device fault the daemon fails these for some seconds, while it restarts in place.
          # That must neither move its clients to other nodes nor have it killed.
          readinessProbe:
            grpc: {port: {{ .Values.ports.health }}}
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 4
          livenessProbe:
            grpc: {port: {{ .Values.ports.health }}}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources: {{- toYaml $resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: sockets, mountPath: /run/warpmill}
            - {name: kernel-cache, mountPath: /var/cache/warpmill}
            # Whole volumes: a file mounted with subPath would not follow its Secret.
            {{- range $directory, $_ := $secrets }}
            - {name: {{ $directory }}, mountPath: /etc/warpmill/{{ $directory }}, readOnly: true}
            {{- end }}
      volumes:
        - name: sockets
          hostPath: {path: {{ quote .Values.hostPaths.sockets }}, type: DirectoryOrCreate}
        - name: kernel-cache
          hostPath: {path: {{ quote .Values.hostPaths.kernelCache }}, type: DirectoryOrCreate}
        {{- range $directory, $secret := $secrets }}
        - name: {{ $directory }}
          secret:
            secretName: {{ quote $secret }}
            defaultMode: 288 # 0440
            {{- if eq $directory "client-ca" }}
            # The Secret may also hold the authority's key.
            items:
              - {key: ca.crt, path: ca.crt}
            {{- end }}
        {{- end }}
