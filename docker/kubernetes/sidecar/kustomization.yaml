# Adds Drover to each Deployment or StatefulSet that has the label `drover: enabled`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

patches:
  - path: patch.yaml
    target:
      group: apps
      kind: Deployment|StatefulSet
      labelSelector: drover=enabled
