image:
  # No image is published: build the Dockerfile, and push it where your nodes can pull it.
  repository: warpmill
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
  # The names of Secrets.
  pullSecrets: []

gpu:
  # What the device plugin advertises, and how many to take on each node. They are then the daemon's
  # alone. A node that has fewer leaves its pod pending.
  resource: nvidia.com/gpu
  count: 1

# --devices. `cuda` takes all the pod's GPUs, and fails if it has none. To try the chart without one,
# set this to `cpu` and gpu.count to 0.
devices: cuda

# More flags, such as --shared_limit=8000000000.
extraArgs: []

# The daemon's uid. A client that has it is an administrator, so give it to no other pod.
uid: 9277
# Clients need this among their groups to open the sockets.
socketGroup: 9277

# Directories of the node. They outlive the pod, so clients keep their mounts across an upgrade.
hostPaths:
  sockets: /run/warpmill
  kernelCache: /var/cache/warpmill

# Tenants and quotas, as a text-format warpmill.v1.Config without its `tls` block. A change restarts
# no pod.
config: ""
#  default_quotas { device_bytes: 8000000000 }
#  tenants { name: "physics" weight: 2 token_file: "/etc/warpmill/tokens/physics" }

# A Secret of tokens. Each key becomes the file /etc/warpmill/tokens/KEY, for `config` to name.
tokensSecret: ""

# For clients on other nodes. It needs tlsSecret, and tokensSecret or clientCaSecret.
service:
  enabled: false
  type: ClusterIP
  port: 7443
  annotations: {}
  # A Secret with tls.crt and tls.key, for the name by which clients reach the Service.
  tlsSecret: ""
  # A Secret with ca.crt. Every certificate that this authority has signed is let in.
  clientCaSecret: ""

serviceMonitor:
  enabled: false
  interval: 15s
  # Those by which your Prometheus selects ServiceMonitors.
  labels: {}

# Where the ports below listen. On an IPv6 cluster, "[::]".
bindAddress: 0.0.0.0
ports:
  grpc: 7443
  health: 7444
  metrics: 7445

# How long jobs in flight may go on when the pod is deleted.
drainSeconds: 20

resources:
  requests:
    cpu: "2"
    memory: 4Gi
  limits:
    # The daemon pins at most half of this. Those pages are charged to the clients that made them,
    # which is why the request can be much lower.
    memory: 32Gi

# The NVIDIA GPU Operator sets this label. Set it to null to select nodes in another way.
nodeSelector:
  nvidia.com/gpu.present: "true"
tolerations:
  - key: nvidia.com/gpu
    operator: Exists
    effect: NoSchedule
affinity: {}
# Such as `nvidia`, where that is not the nodes' default runtime.
runtimeClassName: ""
priorityClassName: ""
podAnnotations: {}
