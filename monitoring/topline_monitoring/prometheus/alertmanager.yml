route:
  receiver: operators
  group_by: [alertname, farm]
  repeat_interval: 12h

# Until this receiver has a destination, alerts show in Grafana and reach nobody.
receivers:
  - name: operators
    # webhook_configs:
    #   - url: https://chat.example/hooks/topline

inhibit_rules:
  - source_matchers: [alertname=ServerDown]
    target_matchers: [alertname=~"ClipsStalled|DeviceSilent"]
  - source_matchers: [alertname=DeviceSilent]
    target_matchers: [alertname=~"CameraDown|TagReaderDown|LaneQuiet"]
    equal: [farm]
