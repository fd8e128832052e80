# Put POSTGRES_PASSWORD, and any of Planroom's settings, in .env. See docs/deploying.md.
x-planroom: &planroom
  build: .
  env_file: .env
  environment:
    DATABASE_URL: postgres://planroom:${POSTGRES_PASSWORD:?Set it in .env}@postgres/planroom
    REDIS_URL: redis://redis:6379/0
    PLANROOM_DATA_DIR: /data
    PLANROOM_LOG_FORMAT: json
    PLANROOM_LOG_LEVEL: ${PLANROOM_LOG_LEVEL:-info}
  volumes: [data:/data]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}
  init: true
  restart: unless-stopped

services:
  web:
    <<: *planroom
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://localhost:8000/healthz')"]
      interval: 5s
      start_period: 2m

  worker:
    <<: *planroom
    command: [worker]
    # Long enough for a write in flight to finish.
    stop_grace_period: 130s
    deploy: {replicas: 2}

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: planroom
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, localhost, --username, planroom]
      interval: 2s
      retries: 30
    restart: unless-stopped

  redis:
    image: redis:7
    # It holds only hints, so nothing is saved.
    command: [redis-server, --save, ""]
    restart: unless-stopped

volumes:
  data:
  postgres:
