apiVersion: v1
kind: ServiceAccount
metadata:
  name: vino-agent
---
# RBAC cannot tell one agent from another: agent-policy.yaml does.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: vino-agent
rules:
  - apiGroups: [airship.airshipit.org]
    resources: [vinohosts]
    verbs: [get, list, watch]
  - apiGroups: [airship.airshipit.org]
    resources: [vinohosts/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: vino-agent
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: vino-agent}
subjects:
  - {kind: ServiceAccount, name: vino-agent}
