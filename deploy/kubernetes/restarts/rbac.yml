apiVersion: v1
kind: ServiceAccount
metadata:
  name: pinot-guard
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pinot-guard-restarts
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pinot-guard-restarts
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: pinot-guard-restarts
subjects:
  - kind: ServiceAccount
    name: pinot-guard
