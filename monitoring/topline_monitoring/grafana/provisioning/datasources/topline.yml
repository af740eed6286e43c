apiVersion: 1
datasources:
  - name: Prometheus
    uid: topline-prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    jsonData:
      timeInterval: 15s
  - name: PostgreSQL
    uid: topline-postgres
    type: grafana-postgresql-datasource
    url: postgres:5432
    user: topline_grafana
    secureJsonData:
      password: $TOPLINE_GRAFANA_DATABASE_PASSWORD
    jsonData:
      database: topline
      sslmode: disable
      postgresVersion: 1500
