global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - rules.yml

# Uncomment this to have an Alertmanager call the shift.
# alerting:
#   alertmanagers:
#     - static_configs:
#         - targets: ["localhost:9093"]

scrape_configs:
  # One job is one farm: its nodes and its collector. Give a second farm's targets a `job` label
  # that also starts with "thresher".
  - job_name: thresher
    file_sd_configs:
      - files: ["thresher/*.json"]
