# A client, which asks for no GPU. `helm test` runs it. Its hostPath needs a namespace at the Pod
# Security level `privileged`; all else in it meets `restricted`.
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "warpmill.name" . }}-example
  labels: {{- include "warpmill.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: test
spec:
  {{- include "warpmill.placement" . | nindent 2 }}
  restartPolicy: Never
  automountServiceAccountToken: false
  securityContext:
    runAsNonRoot: true
    # Any uid but the daemon's, which is an administrator. The group opens the sockets.
    runAsUser: {{ eq (int .Values.uid) 1000 | ternary 1001 1000 }}
    runAsGroup: 1000
    supplementalGroups: [{{ int .Values.socketGroup }}]
    seccompProfile:
      type: RuntimeDefault
  containers:
    - name: sort
      image: {{ include "warpmill.image" . }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      command: [warpmill_sort_example]
      env:
        - {name: WARPMILL_ADDRESS, value: /run/warpmill}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop: [ALL]
      resources:
        limits:
          cpu: 500m
          memory: 256Mi
      volumeMounts:
        - {name: warpmill, mountPath: /run/warpmill, readOnly: true}
  volumes:
    # The directory, not its sockets, which a restart replaces.
    - name: warpmill
      hostPath: {path: {{ quote .Values.hostPaths.sockets }}, type: Directory}
