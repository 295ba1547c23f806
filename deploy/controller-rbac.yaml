apiVersion: v1
kind: ServiceAccount
metadata:
  name: vino-controller
---
# Outside its own namespace, the controller writes only Vinoes, events and nodes' metadata.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: vino-controller
rules:
  - apiGroups: [airship.airshipit.org]
    resources: [vinoes]
    verbs: [get, list, watch, patch]
  - apiGroups: [airship.airshipit.org]
    resources: [vinoes/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch]
  # A Vino's credentials and templates are in its namespace.
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [get, list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: vino-controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: vino-controller}
subjects:
  - {kind: ServiceAccount, name: vino-controller}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: vino-controller
rules:
  - apiGroups: [airship.airshipit.org]
    resources: [ippools, vinohosts]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [metal3.io]
    resources: [baremetalhosts]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [get, list, watch, create, update, patch, delete]
  # The old revisions of ViNO's DaemonSet hold the password.
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [list, delete]
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [create, patch, delete]
  # An agent's pod waits behind a scheduling gate until its Vino has claimed the node.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, patch]
  # Leader election.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: vino-controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: vino-controller}
subjects:
  - {kind: ServiceAccount, name: vino-controller}
