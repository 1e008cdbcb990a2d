apiVersion: apps/v1
kind: Deployment
metadata:
  name: redis
  labels: { app: redis }
spec:
  strategy: { type: Recreate } # two at once would split the queues
  selector:
    matchLabels: { app: redis }
  template:
    metadata:
      labels: { app: redis }
    spec:
      containers:
        - name: redis
          image: valkey/valkey:8.1-alpine
          # Nothing goes to disk: producers submit again whatever a restart loses. An empty password is refused.
          command:
            - sh
            - -c
            - exec valkey-server --requirepass "${PASSWORD:?}" --save "" --maxmemory 1gb --maxmemory-policy noeviction
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef: { name: pickapart-redis, key: password }
          ports:
            - { name: redis, containerPort: 6379 }
          readinessProbe:
            tcpSocket: { port: redis }
            periodSeconds: 2
          resources:
            requests: { cpu: 500m, memory: 1536Mi }
            limits: { memory: 1536Mi }
---
apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  selector: { app: redis }
  ports:
    - { name: redis, port: 6379 }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: redis
spec:
  podSelector:
    matchLabels: { app: redis }
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: keda }
      ports:
        - port: redis
