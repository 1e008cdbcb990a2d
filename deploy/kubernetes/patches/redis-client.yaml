- op: add
  path: /spec/template/spec/containers/0/env
  value:
    - name: PICKAPART_REDIS_URL
      value: redis://redis:6379/0
    - name: PICKAPART_REDIS_PASSWORD
      valueFrom:
        secretKeyRef: { name: pickapart-redis, key: password }
