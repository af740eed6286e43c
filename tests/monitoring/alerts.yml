# Each series is healthy for half an hour and then goes wrong.
rule_files: [../../monitoring/topline_monitoring/prometheus/rules.yml]
tests:
  - interval: 1m
    input_series: [{series: 'topline_server_up{server="redis"}', values: 1x30 0x30}]
    alert_rule_test: [{eval_time: 30m, alertname: ServerDown}]
    promql_expr_test:
      - expr: count(ALERTS{alertname="ServerDown",alertstate="firing"})
        eval_time: 50m
        exp_samples: [{value: 1}]
  - interval: 1m
    input_series: [{series: 'up{job="triton"}', values: 1x30 0x30}]
    alert_rule_test: [{eval_time: 30m, alertname: TargetDown}]
    promql_expr_test:
      - expr: count(ALERTS{alertname="TargetDown",alertstate="firing"})
        eval_time: 50m
        exp_samples: [{value: 1}]
  - interval: 1m
    input_series: [{series: 'topline_oldest_clip_seconds', values: 200x30 400x30}]
    alert_rule_test: [{eval_time: 30m, alertname: ClipsStalled}]
    promql_expr_test:
      - expr: count(ALERTS{alertname="ClipsStalled",alertstate="firing"})
        eval_time: 50m
        exp_samples: [{value: 1}]
  - interval: 1m
    input_series: [{series: 'topline_redis_memory_ratio', values: 0.5x30 0.65x30}]
    alert_rule_test: [{eval_time: 30m, alertname: RedisNearlyFull}]
    promql_expr_test:
      - expr: count(ALERTS{alertname="RedisNearlyFull",alertstate="firing"})
        eval_time: 50m
        exp_samples: [{value: 1}]
  - interval: 1m
    input_series: [{series: 'topline_set_aside_clips', values: 0x30 1x30}]
    alert_rule_test: [{eval_time: 30m, alertname: ClipsSetAside}]
    promql_expr_test:
      - expr: count(ALERTS{alertname="ClipsSetAside",alertstate="firing"})
        eval_time: 50m
        exp_samples: [{value: 1}]
  - interval: 1m
    input_series: [{series: 'nv_inference_request_failure{model="laed"}', values: 3x30 3+2x30}]
    alert_rule_test: [{eval_time: 30m, alertname: TritonFailing}]
    promql_expr_test:
      - expr: count(ALERTS{alertname="TritonFailing",alertstate="firing"})
        eval_time: 50m
        exp_samples: [{value: 1}]
  - interval: 1m
    input_series: [{series: 'topline_device_silent_seconds{farm="Hill",device="box"}', values: 600x30 2000x30}]
    alert_rule_test: [{eval_time: 30m, alertname: DeviceSilent}]
    promql_expr_test:
      - expr: count(ALERTS{alertname="DeviceSilent",alertstate="firing"})
        eval_time: 50m
        exp_samples: [{value: 1}]
  - interval: 1m
    input_series: [{series: 'topline_device_spool_ratio{farm="Hill",device="box"}', values: 0.4x30 0.6x30}]
    alert_rule_test: [{eval_time: 30m, alertname: SpoolFilling}]
    promql_expr_test:
      - expr: count(ALERTS{alertname="SpoolFilling",alertstate="firing"})
        eval_time: 50m
        exp_samples: [{value: 1}]
  - interval: 1m
    input_series: [{series: 'topline_device_passages_lost{farm="Hill",device="box"}', values: 4x30 5x30}]
    alert_rule_test: [{eval_time: 30m, alertname: PassagesLost}]
    promql_expr_test:
      - expr: count(ALERTS{alertname="PassagesLost",alertstate="firing"})
        eval_time: 50m
        exp_samples: [{value: 1}]
  - interval: 1m
    input_series: [{series: 'topline_camera_frames_per_second{farm="Hill",device="box",lane="race"}', values: 30x30 0x30}]
    alert_rule_test: [{eval_time: 30m, alertname: CameraDown}]
    promql_expr_test:
      - expr: count(ALERTS{alertname="CameraDown",alertstate="firing"})
        eval_time: 50m
        exp_samples: [{value: 1}]
  - interval: 1m
    input_series: [{series: 'topline_camera_reader_connected{farm="Hill",device="box",lane="race"}', values: 1x30 0x30}]
    alert_rule_test: [{eval_time: 30m, alertname: TagReaderDown}]
    promql_expr_test:
      - expr: count(ALERTS{alertname="TagReaderDown",alertstate="firing"})
        eval_time: 50m
        exp_samples: [{value: 1}]
  - interval: 1m
    input_series: [{series: 'topline_lane_quiet_seconds{farm="Hill",lane="race"}', values: 90000x30 300000x30}]
    alert_rule_test: [{eval_time: 30m, alertname: LaneQuiet}]
    promql_expr_test:
      - expr: count(ALERTS{alertname="LaneQuiet",alertstate="firing"})
        eval_time: 50m
        exp_samples: [{value: 1}]
  - interval: 1m
    input_series: [{series: 'topline_lane_drift{farm="Hill",lane="race",kind="lens_dirty"}', values: 0x30 1x30}]
    alert_rule_test: [{eval_time: 30m, alertname: LaneDrift}]
    promql_expr_test:
      - expr: count(ALERTS{alertname="LaneDrift",alertstate="firing"})
        eval_time: 50m
        exp_samples: [{value: 1}]
