image:
  # Build it from deploy/Containerfile, and push it to your own registry.
  repository: walkdown
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# A Secret with the keys ingest, read, admin, host and agent. `host` signs each agent's own token, and `agent` guards
# the agents' metrics. Without one, the chart makes random tokens and keeps them across upgrades. `helm template`
# cannot see the old ones, so it needs this.
tokensSecret: ""

tls:
  # Turn it off only where a mesh encrypts the traffic between pods.
  enabled: true
  # A Secret with tls.crt, tls.key and ca.crt, for NAME-server.NAMESPACE.svc and *.NAME-peers.NAMESPACE.svc. Without
  # one, the chart makes a certificate for ten years and keeps it across upgrades. `helm template` needs this too.
  secret: ""

# none, 30s, 60s or 60s-pruned: for under 100 GPUs, up to 1,000, up to 10,000, and more.
preset: none

agent:
  enabled: true
  port: 9477
  # A node without an agent is blind, so every taint is tolerated.
  tolerations: [{operator: Exists}]
  nodeSelector: {}
  affinity: {}
  priorityClassName: ""
  # The agent loads NVML from the host, so it needs no class. Where the driver is in an unusual place, name the class whose
  # runtime puts NVML into the container. Every node that runs the agent must then have that runtime.
  runtimeClassName: ""
  resources:
    requests: {cpu: 20m, memory: 128Mi}
  # Each also takes {deadline: 10s, interval: 5s}.
  collectors:
    nvidia: true
    amd: true
    gaudi: true
    dcgm: true
    fabric_manager: true
    rdma: true
    queue_pairs: true
    interfaces: true
    ethtool: true
    optics: true
    dscp: true
    qdiscs: true
    lldp: true
    link_events: true
    sockets: true
    ecmp: true
    filter_log: true
    sonic: true
    cumulus: true
    kernel_log: true
    host: true
    cgroups: true
    pci: true
    clock: true
    disks: true
    nfs: true
    block_latency: true
    processes: true
    kubelet: true
    job_logs: true
    flight_recorders: true
    inference: true
  # More of the agent's configuration. Its `push` comes after the chart's server.
  config: {}
  extraVolumes: []
  extraVolumeMounts: []

server:
  enabled: true
  # More than one needs `cluster` and `cold` under config.
  replicas: 1
  storage: {size: 50Gi, className: ""}
  service: {type: ClusterIP, annotations: {}}
  # sFlow and IPFIX have no authentication, so they get a Service of their own.
  flows: {enabled: false, type: LoadBalancer, annotations: {}}
  # The furthest stage of remediation that its role allows: none, dry-run, cordon, drain or repair. This arms nothing.
  # For repair it may start privileged Jobs in this namespace.
  allow: dry-run
  # It reads the log of each failed pod with GPUs, and gives its workload an Event and an annotation.
  podVerdicts: false
  tolerations: []
  nodeSelector: {}
  affinity: {}
  priorityClassName: ""
  resources:
    requests: {cpu: 500m, memory: 1Gi}
  # More of the server's configuration. Keep store.disk_cap below storage.size.
  config:
    store: {disk_cap: 40GiB}
  extraVolumes: []
  extraVolumeMounts: []

# Gives pods with GPUs their CI run, commit and test. While it is down, pods start without them.
webhook:
  enabled: false
  # Also adds `walkdown check` as their first init container. Their namespaces must be able to pull the image.
  check: false
  namespaceSelector:
    matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}]
  replicas: 2
  tolerations: []
  nodeSelector: {}
  resources:
    requests: {cpu: 10m, memory: 64Mi}

# For the Prometheus Operator.
serviceMonitor:
  enabled: false
  labels: {}
