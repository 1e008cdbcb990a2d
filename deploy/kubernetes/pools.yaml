# One worker a pod, and one core a worker. KEDA sets the replicas.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: segmentation
spec:
  selector:
    matchLabels: { app: segmentation }
  template:
    metadata:
      labels: { app: segmentation }
    spec:
      containers:
        - name: worker
          image: pickapart
          args: [worker, segmentation]
          resources:
            requests: { cpu: "1", memory: 512Mi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: matching
spec:
  selector:
    matchLabels: { app: matching }
  template:
    metadata:
      labels: { app: matching }
    spec:
      containers:
        - name: worker
          image: pickapart
          args: [worker, matching]
          resources:
            requests: { cpu: "1", memory: 512Mi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fibers
spec:
  selector:
    matchLabels: { app: fibers }
  template:
    metadata:
      labels: { app: fibers }
    spec:
      containers:
        - name: worker
          image: pickapart
          args: [worker, fibers]
          resources:
            requests: { cpu: "1", memory: 512Mi }
