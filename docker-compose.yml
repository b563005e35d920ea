# Set POSTGRES_PASSWORD and HINSIGHT_API_KEY, here or in a .env file, then:
#
#   docker compose up --build --scale api=2 --scale worker=2

name: hinsight

x-hinsight: &hinsight
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 45s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    postgres:
      condition: service_healthy
  environment:
    HINSIGHT_DATABASE_URL: postgresql://hinsight@postgres/hinsight
    # Apart from the URL, so that it may hold any character.
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, for example to the output of openssl rand -hex 24}
    HINSIGHT_API_KEY: ${HINSIGHT_API_KEY:?Set HINSIGHT_API_KEY, for example to the output of openssl rand -hex 24}
    HINSIGHT_KEYS: ${HINSIGHT_KEYS:-}
    HINSIGHT_DASK_SCHEDULER: ${HINSIGHT_DASK_SCHEDULER:-}
    HINSIGHT_DASK_TLS_CA: /certificates/ca.pem
    HINSIGHT_DASK_TLS_CERT: /certificates/node.pem
    HINSIGHT_DASK_TLS_KEY: /certificates/node.key
  volumes:
    - models:/var/lib/hinsight

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    command: [postgres, -c, max_connections=300, -c, max_wal_size=2GB]
    shm_size: 256mb
    environment:
      POSTGRES_USER: hinsight
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP, because the image's set-up runs a passing server that answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=hinsight]
      interval: 2s
      retries: 30

  api:
    <<: *hinsight
    command: [api]

  worker:
    <<: *hinsight
    command: [worker]
    volumes:
      - models:/var/lib/hinsight
      - &certificates ${HINSIGHT_DASK_CERTIFICATES:-./certificates}:/certificates:ro
    healthcheck:
      disable: true

  # With `--profile dask`. docs/cluster.md makes the certificates and sets HINSIGHT_DASK_SCHEDULER.
  dask-scheduler: &dask
    <<: *hinsight
    profiles: [dask]
    depends_on: []
    environment:
      DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION: "true"
    volumes: [*certificates]
    healthcheck:
      disable: true
    entrypoint: [sh, -c]
    command:
      - >-
        exec dask scheduler --host "tls://$$(hostname -i):8786" --no-dashboard --dashboard-address 127.0.0.1:0
        --tls-ca-file /certificates/ca.pem --tls-cert /certificates/node.pem --tls-key /certificates/node.key

  dask-worker:
    <<: *dask
    deploy:
      replicas: 2
    command:
      - >-
        exec dask worker tls://dask-scheduler:8786 --host "$$(hostname -i)" --no-dashboard --dashboard-address 127.0.0.1:0
        --tls-ca-file /certificates/ca.pem --tls-cert /certificates/node.pem --tls-key /certificates/node.key

  # Replicas of the API cannot share a published port, so this holds it and spreads the requests.
  gateway:
    image: nginxinc/nginx-unprivileged:1.28-alpine
    restart: unless-stopped
    depends_on:
      api:
        condition: service_healthy
    ports:
      - ${HINSIGHT_PUBLISH:-127.0.0.1:8000}:8080
    configs:
      - source: gateway
        target: /etc/nginx/conf.d/default.conf
    healthcheck:
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:8080/health/ready"]
      interval: 10s

configs:
  gateway:
    content: |
      resolver 127.0.0.11 valid=2s;
      upstream api {
          zone api 64k;
          server api:8000 resolve;
          keepalive 64;
          keepalive_timeout 4s;
      }
      server {
          listen 8080;
          access_log off;
          client_max_body_size 0;
          large_client_header_buffers 4 72k;
          # Each replica counts for itself, and through here a scrape would reach another one each time.
          location = /metrics {
              default_type text/plain;
              return 404 "Scrape each replica: look up the name api in the Compose network, and use port 8000.\n";
          }
          location / {
              proxy_pass http://api;
              proxy_http_version 1.1;
              proxy_set_header Connection "";
              proxy_set_header Host $$http_host;
              proxy_request_buffering off;
              proxy_buffering off;
              proxy_connect_timeout 2s;
              proxy_read_timeout 1h;
          }
      }

volumes:
  postgres:
  models:
