# The whole stack. REDIS_PASSWORD and GRAFANA_PASSWORD come from the environment, or from .env beside this file.
name: pickapart

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # it rotates its files

x-pickapart: &pickapart
  <<: *service
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  environment:
    PICKAPART_REDIS_URL: redis://redis:6379/0
    PICKAPART_REDIS_PASSWORD: ${REDIS_PASSWORD:?set REDIS_PASSWORD in deploy/.env}
  networks: [queues]
  depends_on:
    redis:
      condition: service_healthy

x-feeds: &feeds
  <<: *pickapart
  networks: [queues, default]
  volumes:
    - ${SITE:-./site}:/site:ro
    - data:/data

services:
  redis:
    <<: *service
    image: valkey/valkey:8.1-alpine
    user: valkey
    # Nothing goes to disk: producers submit again whatever a restart loses.
    command:
      - valkey-server
      - --requirepass
      - ${REDIS_PASSWORD:?set REDIS_PASSWORD in deploy/.env}
      - --save
      - ""
      - --maxmemory
      - 1gb
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set REDIS_PASSWORD in deploy/.env}
    healthcheck:
      test: [CMD, valkey-cli, -e, ping]
      interval: 5s
    networks: [queues]

  producer:
    <<: *feeds
    command: [produce, /site/pickapart.toml]

  segmentation:
    <<: *pickapart
    command: [worker, segmentation]

  matching:
    <<: *pickapart
    command: [worker, matching]

  fibers:
    <<: *pickapart
    command: [worker, fibers]

  recorder:
    <<: *feeds
    command: [record, /site/pickapart.toml, --host, 0.0.0.0, --port, "8750"]
    ports: ["127.0.0.1:8750:8750"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8750/healthz')"]
      interval: 30s

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    <<: *service
    image: grafana/grafana:11.6.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set GRAFANA_PASSWORD in deploy/.env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/pickapart.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana

networks:
  queues:
    internal: true

volumes:
  data:
  grafana:
  prometheus:
