# Needs POSTGRES_PASSWORD, REDIS_PASSWORD and RHYME_API_KEY in .env: see docs/deployment.md.
name: rhyme

x-settings: &settings
  RHYME_DATABASE_URL: postgresql://rhyme@postgres:5432/rhyme
  PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
  RHYME_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0

x-rhyme: &rhyme
  build: {context: ., target: cpu}
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  environment: *settings
  volumes: [kernels:/cache]
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-worker: &worker
  <<: *rhyme
  command: [rhyme, worker]
  healthcheck:
    test: [CMD-SHELL, 'find "$$RHYME_DATA_DIR/worker.alive" -mmin -1 | grep -q .']
    interval: 15s
    start_period: 60s

services:
  api:
    <<: *rhyme
    command: [rhyme, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *settings
      RHYME_API_KEY: ${RHYME_API_KEY:?set it in .env}
      RHYME_READ_ONLY_KEY: ${RHYME_READ_ONLY_KEY:-}
    ports: ["${API_ADDRESS:-127.0.0.1}:${API_PORT:-8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 60s

  worker: *worker

  worker-gpu:
    <<: *worker
    profiles: [gpu]
    build: {context: ., target: gpu}
    volumes: [gpu-kernels:/cache]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  migrate:
    <<: *rhyme
    command: [rhyme, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:17
    command: [postgres, -c, max_connections=200, -c, shared_buffers=512MB]
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: rhyme
      POSTGRES_DB: rhyme
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "5432", -U, rhyme]
      interval: 5s
      start_period: 60s

  # Holds only job ids, which the job table can do without, so nothing is saved to disk.
  redis:
    image: redis:7
    command: [redis-server, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    restart: unless-stopped
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli -p 6379 ping | grep -q PONG]
      interval: 5s

volumes:
  postgres:
  kernels:
  gpu-kernels:
