global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: topline
    static_configs:
      - targets: ["monitor:9400"]
  # Tritons on other machines go in this list too.
  - job_name: triton
    static_configs:
      - targets: ["triton:8002"]
