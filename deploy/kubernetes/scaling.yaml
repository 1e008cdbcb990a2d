# KEDA asks for one worker for every `listLength` waiting jobs. A feed has up to 128 frames in flight, so one feed can
# call for 16 workers. It counts only waiting jobs: one worker must stay, to take over the frame of one that died.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: redis
spec:
  secretTargetRef:
    - { parameter: password, name: pickapart-redis, key: password }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: segmentation
spec:
  scaleTargetRef: { name: segmentation }
  minReplicaCount: 1
  maxReplicaCount: 16
  triggers:
    - type: redis
      metadata: { host: redis.NAMESPACE.svc, port: "6379", listName: "rq:queue:segmentation", listLength: "8" }
      authenticationRef: { name: redis }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: matching
spec:
  scaleTargetRef: { name: matching }
  minReplicaCount: 1
  maxReplicaCount: 16
  triggers:
    - type: redis
      metadata: { host: redis.NAMESPACE.svc, port: "6379", listName: "rq:queue:matching", listLength: "8" }
      authenticationRef: { name: redis }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: fibers
spec:
  scaleTargetRef: { name: fibers }
  minReplicaCount: 1
  maxReplicaCount: 16
  triggers:
    - type: redis
      metadata: { host: redis.NAMESPACE.svc, port: "6379", listName: "rq:queue:fibers", listLength: "8" }
      authenticationRef: { name: redis }
