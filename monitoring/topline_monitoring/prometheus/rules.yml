groups:
  - name: topline
    rules:
      - alert: ServerDown
        expr: topline_server_up == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.server }} does not answer. Clips wait on the farms."
          runbook: docs/runbook.md#serverdown
      - alert: TargetDown
        expr: up == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.job }} cannot be scraped."
          runbook: docs/runbook.md#targetdown
      - alert: ClipsStalled
        expr: topline_oldest_clip_seconds > 300
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "A clip has waited over five minutes. Workers are too few, or stuck."
          runbook: docs/runbook.md#clipsstalled
      - alert: RedisNearlyFull
        expr: topline_redis_memory_ratio > 0.6
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Redis is near the 70% at which farms are told to try later."
          runbook: docs/runbook.md#redisnearlyfull
      - alert: ClipsSetAside
        expr: topline_set_aside_clips > 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "Clips are set aside. List them, mend the cause and retry."
          runbook: docs/runbook.md#clipssetaside
      - alert: TritonFailing
        expr: sum(rate(nv_inference_request_failure[5m])) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Triton is failing requests, so clips are delayed."
          runbook: docs/runbook.md#tritonfailing
      - alert: DeviceSilent
        expr: topline_device_silent_seconds > 1800
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.farm }} has not been heard for half an hour."
          runbook: docs/runbook.md#devicesilent
      - alert: SpoolFilling
        expr: topline_device_spool_ratio > 0.5
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "The spool of {{ $labels.device }} on {{ $labels.farm }} is half full."
          runbook: docs/runbook.md#spoolfilling
      - alert: PassagesLost
        expr: topline_device_passages_lost > min_over_time(topline_device_passages_lost[1d])
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.farm }} has lost passages."
          runbook: docs/runbook.md#passageslost
      - alert: CameraDown
        expr: topline_camera_frames_per_second < 5
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "The camera of {{ $labels.lane }} on {{ $labels.farm }} gives too few frames."
          runbook: docs/runbook.md#cameradown
      - alert: TagReaderDown
        expr: topline_camera_reader_connected == 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "The tag reader of {{ $labels.lane }} on {{ $labels.farm }} is not connected."
          runbook: docs/runbook.md#tagreaderdown
      - alert: LaneQuiet
        expr: topline_lane_quiet_seconds > 3 * 86400 < 14 * 86400
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.lane }} on {{ $labels.farm }} has had no passage for three days."
          runbook: docs/runbook.md#lanequiet
      - alert: LaneDrift
        expr: topline_lane_drift == 1
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.lane }} on {{ $labels.farm }}: {{ $labels.kind }}. topline lane list says what to do."
          runbook: docs/runbook.md#lanedrift
