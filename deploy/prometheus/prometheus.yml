global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # Results carry their timings, so the recorder exports every metric. Workers have no port.
  - job_name: pickapart
    static_configs:
      - targets: ["recorder:8750"]
