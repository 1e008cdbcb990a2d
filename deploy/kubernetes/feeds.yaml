# The producer and the recorder. Each keeps SQLite files, so each has a volume of its own, and one replica.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: producer
spec:
  strategy: { type: Recreate }
  selector:
    matchLabels: { app: producer }
  template:
    metadata:
      labels: { app: producer }
    spec:
      containers:
        - name: producer
          image: pickapart
          args: [produce, /config/pickapart.toml]
          resources:
            requests: { cpu: 500m, memory: 512Mi }
          volumeMounts:
            - { name: config, mountPath: /config }
            - { name: site, mountPath: /site, readOnly: true }
            - { name: data, mountPath: /data }
      volumes:
        - { name: config, configMap: { name: pickapart-config } }
        - { name: site, persistentVolumeClaim: { claimName: site, readOnly: true } }
        - { name: data, persistentVolumeClaim: { claimName: producer } }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: producer
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 1Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: recorder
spec:
  strategy: { type: Recreate }
  selector:
    matchLabels: { app: recorder }
  template:
    metadata:
      labels: { app: recorder }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "8750" }
    spec:
      containers:
        - name: recorder
          image: pickapart
          args: [record, /config/pickapart.toml, --host, 0.0.0.0, --port, "8750"]
          ports:
            - { name: http, containerPort: 8750 }
          readinessProbe:
            httpGet: { path: /healthz, port: http }
          resources:
            requests: { cpu: 500m, memory: 512Mi }
          volumeMounts:
            - { name: config, mountPath: /config }
            - { name: site, mountPath: /site, readOnly: true }
            - { name: data, mountPath: /data }
      volumes:
        - { name: config, configMap: { name: pickapart-config } }
        - { name: site, persistentVolumeClaim: { claimName: site, readOnly: true } }
        - { name: data, persistentVolumeClaim: { claimName: recorder } }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: recorder
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 50Gi }
---
# Models and incoming pictures, such as a network share that a microscope writes to.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: site
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 50Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: recorder
spec:
  selector: { app: recorder }
  publishNotReadyAddresses: true # the page and the metrics say what is wrong
  ports:
    - { name: http, port: 8750 }
