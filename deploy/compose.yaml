# pullcord's production roles on one machine, acting on the cluster of a kubeconfig. See docs/operations.md.
name: pullcord

x-pullcord: &pullcord
  image: pullcord:local
  pull_policy: never
  # The owner of the kubeconfig, which is usually readable by nobody else.
  user: ${KUBECONFIG_UID:-10001}
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 40s
  env_file: [{path: pullcord.env, required: false}]
  environment:
    DATABASE_URL: postgresql://pullcord@postgres/pullcord
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    REDIS_URL: redis://redis
    PULLCORD_SECRET_KEY: ${PULLCORD_SECRET_KEY:?choose a long random key, and keep it with your backups}
    PULLCORD_HOME: /tmp/pullcord
    PULLCORD_ARTIFACT_STORE: ${PULLCORD_ARTIFACT_STORE:-/artifacts}
    KUBECONFIG: /etc/pullcord/kubeconfig
  volumes:
    - artifacts:/artifacts
    - type: bind
      source: ${KUBECONFIG_FILE:?give the absolute path of a kubeconfig with its credentials inside}
      target: /etc/pullcord/kubeconfig
      read_only: true
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_started}
  healthcheck:
    test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
    start_period: 30s

services:
  migrate:
    <<: *pullcord
    build: ..
    pull_policy: build
    command: [migrate]
    restart: "no"
    healthcheck: {disable: true}
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *pullcord
    command: [web, --host, 0.0.0.0, --port, "8000"]
    ports: ["${WEB_ADDRESS:-127.0.0.1:8000}:8000"]

  worker:
    <<: *pullcord
    command: [worker, --host, 0.0.0.0, --port, "8000"]
    deploy: {replicas: 2}

  watcher:
    <<: *pullcord
    command: [watcher, --host, 0.0.0.0, --port, "8000"]

  postgres:
    image: postgres:17
    command: [postgres, -c, max_connections=300]
    restart: unless-stopped
    environment:
      POSTGRES_USER: pullcord
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP: while it is first set up, it already answers on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, pullcord]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    command: [redis-server, --save, ""]
    restart: unless-stopped

volumes:
  artifacts:
  database:
