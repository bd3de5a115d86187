apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: shop

resources:
  - namespace.yaml
  - deployment.yaml

components:
  - ../sidecar
  - ../podmonitor

# With a hash in its name, a changed ConfigMap or Secret would replace the pods instead of reloading in them.
generatorOptions:
  disableNameSuffixHash: true

configMapGenerator:
  - name: drover
    files:
      - drover.yaml

# Placeholders. Real passwords come from your secret store.
secretGenerator:
  - name: drover
    literals:
      - redis-password=change-me
      - shop-password=change-me
