# Goes in /etc/grafana/provisioning/dashboards/.
apiVersion: 1
providers:
  - name: thresher
    folder: thresher
    type: file
    options:
      path: /usr/share/thresher/grafana/dashboards
