global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

# Each replica is scraped at its own address, which Docker's DNS gives.
scrape_configs:
  - job_name: postern-gateway
    dns_sd_configs: [{ names: [gateway], type: A, port: 3000, refresh_interval: 15s }]
  - job_name: postern-core
    dns_sd_configs: [{ names: [core], type: A, port: 4000, refresh_interval: 15s }]
