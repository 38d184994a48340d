# No image is published: build the Dockerfile and push it. Pods with outputs run the same image as their collector.
image:
  repository: errand
  # The chart's appVersion if empty.
  tag: ""
  # sha256:...; wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
# For the operator's own pods, as [{name: ...}].
imagePullSecrets: []

# Where the stock images of scripts are pulled from, such as registry.example.com/hub. Empty for their own registries.
imageMirror: ""
collector:
  # As in a container. What is not set is 50m and 64Mi, with limits of 500m and 128Mi. It is fitted to each namespace.
  resources: {}
# Who picks the user of a script: namespace, cluster or fixed. Empty chooses by the cluster; see docs/security.md.
podUsers: ""

# Serve only these namespaces, with a Role in each. Empty serves the whole cluster, with a ClusterRole.
namespaces: []
# Serve only the namespaces that have all these labels. It does not narrow the permissions.
namespaceSelector: {}

# The other APIs to serve: quarks, keptn, furiko.
dialects: []
quarks:
  # The value of the label quarks.cloudfoundry.org/monitored on the namespaces to serve.
  monitoredID: default
  # How long a QuarksJob's first trigger waits for more.
  mergeWindow: 10s
keptn:
  # Holds shared task definitions. If empty: keptn-system, or with `namespaces` the release's own.
  namespace: ""
  # runner: Keptn's own images. stock: images that hold only the interpreter.
  images: runner
  denoImage: ""
  pythonImage: ""
  # How long a task waits for a missing definition or script.
  wait: 1h
  # Delete a task this long after it has finished. Empty keeps it.
  retention: ""
  # The channel that gets Keptn's CloudEvents.
  channel: ""
  # Whether Keptn's metrics have a series for each task.
  taskNameLabel: true
furiko:
  # Holds execution-dynamic-config. If empty: furiko-system, or with `namespaces` the release's own.
  namespace: ""

# Each gives the operator a right; docs/security.md says which.
rollouts:
  # Release the pods that a scheduling gate holds for a migration.
  gates: true
  # Watch Deployments, StatefulSets and DaemonSets, for triggers.afterRollout.
  afterRollout: true
  # Patch them, for restart. The admission policy asks the same right of whoever writes such an Errand.
  restart: false

policies:
  # Serve ErrandPolicy: limits across namespaces, and freezes. auto is true if the release has cluster-scoped objects anyway, and rbac.create.
  enabled: auto

sets:
  # Serve ErrandSet: one Errand in many namespaces. The operator may then create and patch Errands; see docs/sets.md.
  enabled: false

# Keep finished runs and their logs in PostgreSQL; see docs/history.md.
archive:
  # A Secret of yours that has postgres://USER:PASSWORD@HOST/DATABASE under urlKey. Empty for no archive.
  urlSecret: ""
  urlKey: url
  # A Secret of yours that has the database's CA under caKey, as PEM. The operator and the server then insist on TLS.
  caSecret: ""
  caKey: ca.crt
  retention: 90d

# The dashboard and its API, for people and programs without a kubeconfig; see docs/server.md.
server:
  enabled: false
  # The address that people open, such as https://errand.example.com. Route it to the Service errand-server.
  url: ""
  # A program's token must be for one of these.
  tokenAudiences: [errand]
  # Who may send webhooks, as name: {type, secret}: see docs/webhooks.md. They are stored in a Secret.
  senders: {}
  # Or a Secret of yours that has the same under the key senders.yaml, which keeps the secrets out of values.
  sendersSecret: ""
  oidc:
    # Empty lets in only programs.
    issuer: ""
    clientId: ""
    # A Secret of yours with session-key, of 32 random characters or more, and client-secret if the client has one.
    secret: ""
    # client_secret_post or client_secret_basic. Empty tries them in that order.
    clientAuth: ""
    # Besides openid. Empty asks for email and profile, and with groupsClaim for groups if the provider has that scope.
    scopes: []
    # These four as on the API server, so that the same role bindings apply.
    usernameClaim: sub
    usernamePrefix: ""
    groupsClaim: ""
    groupsPrefix: ""
    # Keep only the groups whose whole name, without the prefix, matches this regular expression.
    groupsFilter: ""
    # Who may sign in, such as {hd: example.com}. A list allows any of its values.
    requiredClaims: {}
    # With usernameClaim email, accept an address that has no email_verified. Only if people cannot choose theirs.
    assumeEmailVerified: false
    sessionDuration: 8h
  # The addresses or CIDR ranges of the proxies whose X-Forwarded-For is believed.
  trustedProxies: []
  service:
    annotations: {}
  # An Ingress for the host of server.url.
  ingress:
    enabled: false
    className: ""
    annotations: {}
    # The Secret with that host's certificate. Empty leaves TLS to the controller.
    tlsSecret: ""
  # Or an HTTPRoute, which needs the Gateway API.
  httpRoute:
    enabled: false
    # The Gateways, such as [{name: public, namespace: gateways, sectionName: https}].
    parentRefs: []
    annotations: {}
    # 0s lets a stream stay open. Empty for a Gateway that has no timeouts.
    requestTimeout: 0s
  networkPolicy:
    enabled: false
    # Who may reach the server, as in a NetworkPolicy's ingress rule.
    from: []
    # Egress rules. Empty allows all. The server needs DNS, the API server, the issuer and the archive.
    egress: []
  # Requests a second for each caller, on each replica. A write counts as ten.
  rateLimit: 50
  replicas: 2
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 512Mi }
  extraArgs: []
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []

crds:
  # Install the CRDs, and upgrade them with the chart. They are never deleted.
  install: true
  # Also take over those that exist and are not this release's. Needs Helm's --take-ownership.
  adopt: false

rbac:
  # The operator's own roles.
  create: true
  # Add the served kinds to the built-in roles view, edit and admin.
  aggregate: true
serviceAccount:
  create: true
  name: errand
  annotations: {}

admissionPolicy:
  # Stop forged names, approvals, overrides and restarts. Approval needs it. auto is true if the release has cluster-scoped objects anyway.
  names: auto
  # All that, and also require a name on each request, and the verbs start and cancel on the Errand.
  enabled: false
  # [Warn, Audit] tries it out without refusing anything.
  validationActions: [Deny]

# Where notifications go, as name: {format, url, ...}: see docs/notifications.md. They are stored in a Secret.
channels: {}
# Or a Secret of yours that has the same under the key channels.yaml, which keeps URLs and tokens out of values.
channelsSecret: ""

# Push metrics and traces over OTLP. Other OTEL_* variables go in extraEnv.
otlp:
  # Such as http://collector.monitoring:4318. Empty for none.
  endpoint: ""
  # Or http/json.
  protocol: http/protobuf
  metrics: true
  traces: true
  # They are stored in a Secret.
  headers: {}
  # Or a Secret of yours that has name=value,... under the key otlp-headers.
  headersSecret: ""

# These two need the Prometheus Operator. Give them the labels that your Prometheus selects by.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels: { grafana_dashboard: "1" }

replicas: 2
# How long a standby waits for a leader that went silent.
leaseDuration: 15s
logLevel: info
# Health checks and /metrics.
httpPort: 8080
resources:
  requests: { cpu: 100m, memory: 128Mi }
  limits: { memory: 512Mi }
podDisruptionBudget:
  enabled: true
podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# If empty, replicas prefer different nodes.
topologySpreadConstraints: []
# The image names a non-root user, so none is needed here, and OpenShift can pick its own.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: { type: RuntimeDefault }
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
