apiVersion: 1
providers:
  - name: postern
    options: { path: /etc/grafana/dashboards }
