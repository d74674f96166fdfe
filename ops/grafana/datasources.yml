# Goes in /etc/grafana/provisioning/datasources/.
apiVersion: 1
datasources:
  - name: thresher
    uid: thresher
    type: prometheus
    access: proxy
    url: http://localhost:9090
    jsonData:
      timeInterval: 5s
