# Two replicas, a scheduler and two workers, on PostgreSQL and S3. See docs/deployment.md.
name: cutset

x-cutset: &cutset
  image: cutset:0.2.0
  pull_policy: never
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["tls:/tls:ro"]
  environment: &cluster
    CUTSET_SCHEDULER: tls://scheduler:8786
    CUTSET_TLS_CA: /tls/tls.crt
    CUTSET_TLS_CERT: /tls/tls.crt
    CUTSET_TLS_KEY: /tls/tls.key
  depends_on:
    keys: {condition: service_completed_successfully}

x-storage: &storage
  CUTSET_STORAGE_URL: s3://cutset
  CUTSET_STORAGE_OPTIONS: '{"endpoint_url": "http://s3:8333", "key": "cutset", "secret": "${S3_SECRET:?}"}'

x-api: &api
  <<: *cutset
  environment:
    <<: [*cluster, *storage]
    CUTSET_TOKEN: ${CUTSET_TOKEN:?}
    CUTSET_DATABASE_URL: postgresql://cutset:${POSTGRES_PASSWORD:?}@postgres/cutset
    CUTSET_NOTIFY_ROOTS: ${CUTSET_NOTIFY_ROOTS:-}
    CUTSET_PUBLIC_URL: ${CUTSET_PUBLIC_URL:-http://127.0.0.1:8000}
  depends_on:
    keys: {condition: service_completed_successfully}
    bucket: {condition: service_completed_successfully}
    postgres: {condition: service_healthy}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/readyz')"]
    interval: 10s
    start_period: 60s

services:
  api-1:
    <<: *api
    ports: ["127.0.0.1:8000:8000"]

  api-2:
    <<: *api
    ports: ["127.0.0.1:8001:8000"]

  scheduler:
    <<: *cutset
    command: [scheduler, "tls://0.0.0.0:8786"]

  worker:
    <<: *cutset
    command: [worker, --workers, "1"]
    deploy: {replicas: 2}

  keys:
    image: cutset:0.2.0
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [keys, /tls]
    volumes: ["tls:/tls"]

  bucket:
    image: cutset:0.2.0
    pull_policy: never
    entrypoint: [python, -c]
    command:
      - |
        import json, os, s3fs
        s3fs.S3FileSystem(**json.loads(os.environ["CUTSET_STORAGE_OPTIONS"])).makedirs("cutset", exist_ok=True)
    environment: *storage
    depends_on:
      s3: {condition: service_healthy}

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: cutset
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, cutset]
      interval: 2s
      retries: 30

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only the S3 port asks for credentials, so the others stay on the container's loopback.
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false
      -master.volumeSizeLimitMB=1024 -volume.max=0
      -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0 -s3.config=/etc/s3.json
    configs: [{source: s3, target: /etc/s3.json}]
    volumes: ["s3:/data"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 2s
      retries: 60

configs:
  s3:
    content: |
      {"identities": [{"name": "cutset", "actions": ["Admin", "Read", "List", "Write"],
                       "credentials": [{"accessKey": "cutset", "secretKey": "${S3_SECRET:?}"}]}]}

volumes:
  postgres:
  s3:
  tls:
