# docker compose up --detach --wait
# docker compose exec api cat /keys/api-keys
# Settings go in a file .env beside this one; see docs/deployment.md.
name: limbwise

# These win over `env_file`, so each takes its value from .env where that has one.
x-settings: &settings
  LIMBWISE_BROKER_URL: ${LIMBWISE_BROKER_URL:-redis://redis:6379/0}
  LIMBWISE_DATABASE_URL: ${LIMBWISE_DATABASE_URL:-postgresql+psycopg://limbwise:${POSTGRES_PASSWORD:-limbwise}@postgres:5432/limbwise}
  LIMBWISE_STORAGE_URL: ${LIMBWISE_STORAGE_URL:-}
  LIMBWISE_RENDERER: ${LIMBWISE_RENDERER:-cpu}

x-node: &node
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: [{path: .env, required: false}]
  environment: *settings
  networks: [default, stores]
  volumes: ["data:/data"]
  depends_on:
    redis: {condition: service_healthy}
    postgres: {condition: service_healthy}

x-worker: &worker
  <<: *node
  healthcheck:
    test: [CMD-SHELL, "find /tmp/alive -mmin -1 | grep -q ."]
    interval: 10s
    start_period: 5m  # The first start compiles kernels.

services:
  api:
    <<: *node
    command: [api, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *settings
      LIMBWISE_API_KEYS_FILE: ${LIMBWISE_API_KEYS_FILE:-/keys/api-keys}  # made, with one key, at the first start
    volumes: ["data:/data", "keys:/keys"]
    ports: ["127.0.0.1:${LIMBWISE_PORT:-8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/healthz', trust_env=False).raise_for_status()"]
      interval: 10s
      start_period: 1m

  worker:
    <<: *worker
    command: [worker, --alive-file, /tmp/alive]

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    command: [worker, --queue, gpu, --workers, "1", --alive-file, /tmp/alive]
    environment:
      <<: *settings
      NVIDIA_DRIVER_CAPABILITIES: graphics,utility
      # Without the NVIDIA driver it then refuses to start, where it would else render on the CPU through Mesa.
      __EGL_VENDOR_LIBRARY_FILENAMES: /etc/nvidia-egl.json
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu, graphics, utility]}]

  redis:
    image: redis:7.2-bookworm
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    restart: unless-stopped
    networks: [stores]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, -e, -p, "6379", ping]
      interval: 5s

  postgres:
    image: postgres:15-bookworm
    command: [postgres, -c, max_connections=500]  # A worker opens one for each core, and a few more.
    restart: unless-stopped
    environment:
      POSTGRES_USER: limbwise
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-limbwise}
      POSTGRES_DB: limbwise
    networks: [stores]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that first sets up the database listens only on a socket file.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432"]
      interval: 5s
      start_period: 1m

networks:
  stores: {internal: true}

volumes:
  data:
  keys:
  redis:
  postgres:
