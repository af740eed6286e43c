apiVersion: 1
providers:
  - name: topline
    folder: Topline
    folderUid: topline
    options:
      path: /etc/topline/dashboards
