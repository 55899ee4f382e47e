# Tasks and Groups of pods that keep or mount artifacts. Bind it in each namespace, with a RoleBinding.
# Whoever has it can create pods and run commands in any pod there, and so read the namespace's Secrets.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: pullcord-artifacts}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
  - {apiGroups: [""], resources: [pods/log, namespaces], verbs: [get]}
