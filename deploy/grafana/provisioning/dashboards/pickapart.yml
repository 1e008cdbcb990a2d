apiVersion: 1
providers:
  - name: pickapart
    type: file
    options:
      path: /etc/grafana/dashboards
