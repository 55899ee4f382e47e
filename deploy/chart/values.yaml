image:
  # Required. No image is published: build the Dockerfile, and push it where the cluster can pull it.
  repository: ""
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required. The name of a Secret with DATABASE_URL, REDIS_URL and PULLCORD_SECRET_KEY.
# Each of its keys becomes an environment variable, so other secret settings go there too.
existingSecret: ""

# Any other PULLCORD_ variables.
settings:
  PULLCORD_LOG_FORMAT: json
  PULLCORD_LOG_LEVEL: info

# Where the files that steps keep go. Workers write them and web reads them, so no pod's own disk will do.
# With neither value, runs that keep artifacts are refused. They also need rbac.exec.
artifacts:
  # s3://BUCKET/PREFIX. The AWS_ variables for it go in the Secret.
  s3: ""
  # Or an existing PersistentVolumeClaim that all the pods can mount at once.
  claim: ""

rbac:
  # namespaced: a Role in each of `namespaces`. cluster: every namespace, and ephemeral ones.
  scope: namespaced
  # They must exist. The first is where a run goes if it names none.
  namespaces: []
  # Lets an admin's runs drain, cordon and taint nodes. With either scope, that reaches the pods of every namespace.
  nodeFaults: false
  # Lets runs apply and read Secrets.
  secrets: false
  # Lets runs execute commands in pods: artifacts, command probes and calls, and the network, stress and container-kill faults.
  exec: false
  # Lets runs delegate faults to Chaos Mesh, and shows its workflows.
  chaosMesh: false
  # Lets pullcord leave watchdogs, for which it creates and deletes Roles and RoleBindings.
  watchdog: false
  # More rules for the same namespaces, such as for your custom resources.
  extraRules: []
  # With scope namespaced: a Role in kube-system that can read only that Namespace, whose UID identifies the cluster.
  # Without it, the API server's address and authority do, and runs are stranded if those change.
  identifyCluster: true

serviceAccount:
  annotations: {}

# How long a worker that is told to stop lets its effects finish.
shutdownGraceSeconds: 20

web:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
worker:
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 1Gi}
watcher:
  replicas: 1
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}

service:
  type: ClusterIP
  port: 80

ingress:
  # Makes an Ingress for this host, and sets PULLCORD_PUBLIC_URL unless `settings` does.
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}

podAnnotations:
  prometheus.io/scrape: "true"
  prometheus.io/port: "8000"
nodeSelector: {}
tolerations: []
# For instance, the authority of the database's certificate.
extraVolumes: []
extraVolumeMounts: []
