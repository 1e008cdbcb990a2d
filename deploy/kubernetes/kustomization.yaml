apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: pickapart
resources:
  - redis.yaml
  - feeds.yaml
  - pools.yaml
  - scaling.yaml
images:
  - name: pickapart # add `newName` with your own registry's path
    newTag: 0.1.0
configMapGenerator:
  - name: pickapart-config
    files: [pickapart.toml]
patches:
  - path: patches/restricted.yaml
    target: { kind: Deployment }
  - path: patches/redis-client.yaml
    target: { kind: Deployment, labelSelector: app!=redis }
replacements:
  # KEDA runs in another namespace, so it needs Redis's address with this one's name.
  - source: { kind: Service, name: redis, fieldPath: metadata.namespace }
    targets:
      - select: { kind: ScaledObject }
        fieldPaths: [spec.triggers.0.metadata.host]
        options: { delimiter: ., index: 1 }
