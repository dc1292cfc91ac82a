# What `walkdown serve` needs for remediation. Apply only as far as the stage that you arm.
# See docs/remediation.md.
apiVersion: v1
kind: ServiceAccount
metadata: {name: walkdown, namespace: walkdown}
---
# The dry run.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: walkdown-read}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: walkdown-read}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: walkdown-read}
subjects: [{kind: ServiceAccount, name: walkdown, namespace: walkdown}]
---
# The cordon stage.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: walkdown-cordon}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: walkdown-cordon}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: walkdown-cordon}
subjects: [{kind: ServiceAccount, name: walkdown, namespace: walkdown}]
---
# The drain and repair stages.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: walkdown-drain}
rules:
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: walkdown-drain}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: walkdown-drain}
subjects: [{kind: ServiceAccount, name: walkdown, namespace: walkdown}]
---
# walkdown's own load test, reset and reboot, which are privileged Jobs.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: walkdown-repair, namespace: walkdown}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create, delete]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: walkdown-repair, namespace: walkdown}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: walkdown-repair}
subjects: [{kind: ServiceAccount, name: walkdown, namespace: walkdown}]
