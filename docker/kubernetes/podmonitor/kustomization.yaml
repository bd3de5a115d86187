# Apart from the sidecar, because it needs the Prometheus Operator.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - podmonitor.yaml
