# A fleet on one machine: Redis, workers and the dashboard. See docs/guides/deploying.md.
#
#   deploy/make-env.sh
#   docker compose up -d --scale worker=3
#   docker compose --profile demo up -d     # with three SSH hosts to try it on
name: hostwave

x-fleet-settings: &fleet-settings
  HOSTWAVE_REDIS_URL: redis://:${REDIS_PASSWORD:?run deploy/make-env.sh first}@redis:6379
  HOSTWAVE_SECRET: ${HOSTWAVE_SECRET:?run deploy/make-env.sh first}
  # Ansible would make this folder in the home, which is read-only.
  ANSIBLE_LOCAL_TEMP: /tmp

x-unprivileged: &unprivileged
  user: node
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-hostwave: &hostwave
  <<: *unprivileged
  build: { context: ., target: hostwave }
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  depends_on:
    redis: { condition: service_healthy }
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:8080/readyz').then((r) => process.exit(r.ok ? 0 : 1))"]
    interval: 10s
    timeout: 5s

x-demo: &demo
  <<: *unprivileged
  profiles: [demo]
  build: { context: ., target: demo-host }

x-demo-host: &demo-host
  <<: *demo
  command: [/usr/sbin/sshd, -D, -e, -f, /demo/sshd_config]
  volumes: ["./deploy/demo:/demo:ro", "demo-keys:/demo-keys:ro"]
  depends_on:
    demo-keys: { condition: service_completed_successfully }

services:
  redis:
    image: redis:7-bookworm
    command: [redis-server, /etc/redis.conf]
    restart: unless-stopped
    configs: [{ source: redis, target: /etc/redis.conf }]
    volumes: ["redis-data:/data"]
    ports: ["127.0.0.1:${REDIS_PORT:-6379}:6379"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]
      interval: 2s
      start_period: 60s

  worker:
    <<: *hostwave
    command: [hostwave, worker, --concurrency, "${WORKER_CONCURRENCY:-64}", --health, "127.0.0.1:8080"]
    environment:
      <<: *fleet-settings
      HOSTWAVE_NOTIFY_ORIGINS: ${HOSTWAVE_NOTIFY_ORIGINS:-}
      HOSTWAVE_NOTIFY_SECRET: ${HOSTWAVE_NOTIFY_SECRET:-}
    volumes: ["${SSH_DIR:-./deploy/ssh}:/home/node/.ssh:ro", "demo-keys:/demo-keys:ro"]
    # Each host that a worker stays connected to takes one file.
    ulimits: { nofile: 65536 }
    stop_grace_period: 30s

  dashboard:
    <<: *hostwave
    command: >-
      hostwave serve --bind 0.0.0.0 --port 8080 -i /inventory --jobs /jobs/jobs.yml
      --public-url ${PUBLIC_URL:-http://127.0.0.1:${DASHBOARD_PORT:-8080}}
    environment:
      <<: *fleet-settings
      HOSTWAVE_TOKEN: ${HOSTWAVE_TOKEN:-}
      HOSTWAVE_READ_TOKEN: ${HOSTWAVE_READ_TOKEN:-}
    volumes:
      - ${INVENTORY_DIR:-./deploy/demo/inventory}:/inventory:ro
      - ${JOBS_DIR:-./deploy/demo/jobs}:/jobs:ro
    ports: ["127.0.0.1:${DASHBOARD_PORT:-8080}:8080"]

  demo-keys:
    <<: *demo
    command: [sh, /demo/make-keys.sh, /demo-keys]
    volumes: ["./deploy/demo:/demo:ro", "demo-keys:/demo-keys"]
  web1: *demo-host
  web2: *demo-host
  web3: *demo-host

configs:
  # A file, so that the password is in no argument list.
  redis:
    content: |
      port 6379
      dir /data
      requirepass ${REDIS_PASSWORD}
      appendonly yes
      appendfsync always
      maxmemory-policy noeviction
      save ""

volumes:
  redis-data:
  demo-keys:
