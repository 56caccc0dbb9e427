# Lets the remediator list and evict the pods of its own namespace.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yml
patches:
  - path: token.yml
