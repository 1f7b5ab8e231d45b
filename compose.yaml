# Tenon as separate services on PostgreSQL. docs/deployment.md has the manual.
#
#   docker compose up --detach --build
#   docker compose exec identity cat /run/secrets/first-password

# `secrets` builds the one image. With its own, `tools` would miss an upgrade, or mix a build's output into a backup.
x-container: &container
  image: tenon:${COMPOSE_PROJECT_NAME:-local}
  pull_policy: never
  init: true
  read_only: true
  tmpfs: [/tmp] # a release is tried out there
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *container
  restart: unless-stopped
  stop_grace_period: 30s
  # Docker picks a free port for each replica. `docker compose port SERVICE 50051` shows it.
  ports: ["127.0.0.1::50051"]
  healthcheck: &healthcheck
    test: [CMD, tenon, admin, probe, --grpc-port, "50051"]
    interval: 10s
    timeout: 8s
    start_period: 60s

# A name without a value is taken from the shell or from .env.
x-settings: &settings
  OS_IDENTITY_ADDRESS: identity:50051
  OS_METADATA_ADDRESS: metadata:50051
  OS_REGISTRY_ADDRESS: registry:50051
  OS_MARKETPLACE_ADDRESS: marketplace:50051
  OS_RECORDS_ADDRESS: records:50051
  OS_AUTOMATION_ADDRESS: automation:50051
  OS_PUBLIC_URL:
  OTEL_EXPORTER_OTLP_ENDPOINT:
  OTEL_EXPORTER_OTLP_TRACES_ENDPOINT:
  OTEL_EXPORTER_OTLP_PROTOCOL:
  OTEL_EXPORTER_OTLP_HEADERS:
  OTEL_RESOURCE_ATTRIBUTES:
  OTEL_TRACES_SAMPLER:
  OTEL_TRACES_SAMPLER_ARG:

x-peer-settings: &peer-settings
  <<: *settings
  OS_SERVICE_TOKEN_FILE: /run/secrets/service-token

x-outbound-settings: &outbound-settings
  <<: *peer-settings
  OS_OUTBOUND:
  OS_SMTP_URL:
  OS_EMAIL_FROM:

x-environment-settings: &environment-settings
  <<: *peer-settings
  OS_DATABASE_URL: postgresql://environment@postgres:5432/environment
  OS_DATABASE_PASSWORD_FILE: /run/secrets/environment-password
  OS_SECRET_KEY_FILE: /run/secrets/secret-key

# Once the secrets exist, services start in any order. The rest of `depends_on` makes callers stop first.
x-after-secrets: &after-secrets
  secrets: { condition: service_completed_successfully }

x-started: &started { condition: service_started }
x-completed: &completed { condition: service_completed_successfully }

services:
  secrets:
    <<: *container
    build: .
    command: [admin, make-secrets, /secrets]
    network_mode: none
    volumes:
      - postgres-secrets:/secrets/postgres
      - identity-secrets:/secrets/identity
      - metadata-secrets:/secrets/metadata
      - registry-secrets:/secrets/registry
      - marketplace-secrets:/secrets/marketplace
      - records-secrets:/secrets/records
      - automation-secrets:/secrets/automation

  postgres:
    image: &postgres-image postgres:15-bookworm
    command: [postgres, -c, max_connections=300] # a replica of every service opens up to 44
    restart: unless-stopped
    shm_size: 256mb
    stop_grace_period: 60s
    depends_on: *after-secrets
    environment:
      POSTGRES_PASSWORD_FILE: /run/secrets/postgres-password
    volumes:
      - postgres-data:/var/lib/postgresql/data
      - postgres-secrets:/run/secrets:ro
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, postgres] # during its set-up it listens on no TCP port
      interval: 5s
      start_period: 60s

  # On every `up`. The image's own set-up scripts run once, so one that failed would never run again.
  databases:
    <<: *container
    image: *postgres-image
    pull_policy: if_not_present
    entrypoint: [sh, -c]
    command: ['PGPASSWORD=$$(cat "$$PASSWORD_FOLDER/postgres-password") exec psql --quiet --file "$$SCRIPT"']
    cap_add: [DAC_OVERRIDE] # the script has the owner and the mode that the checkout gave it
    tmpfs: [/var/lib/postgresql/data] # or the image would leave an empty volume behind
    depends_on: { postgres: { condition: service_healthy } }
    environment:
      PGHOST: postgres
      PGUSER: postgres
      PASSWORD_FOLDER: /run/secrets
      SCRIPT: /deploy/databases.sql
    volumes:
      - postgres-secrets:/run/secrets:ro
      - ./deploy/databases.sql:/deploy/databases.sql:ro

  identity:
    <<: *service
    command: [serve, identity, --host, 0.0.0.0, --grpc-port, "50051"]
    depends_on: { <<: *after-secrets, postgres: *started, databases: *completed }
    volumes: ["identity-secrets:/run/secrets:ro"]
    environment:
      <<: *outbound-settings
      OS_DATABASE_URL: postgresql://identity@postgres:5432/identity
      OS_DATABASE_PASSWORD_FILE: /run/secrets/identity-password
      OS_ACTING_SECRET_FILE: /run/secrets/acting-secret
      OS_PLATFORM_OWNER_PASSWORD_FILE: /run/secrets/first-password
      OS_PLATFORM_OWNER_MUST_CHANGE_PASSWORD: "true" # since the file stays in its volume
      OS_PLATFORM_OWNER_EMAIL:
      OS_TENANCY_POSTURE:
      OS_ORG_LIMIT:
      OS_SECRET_KEY_FILE: /run/secrets/secret-key
      OS_OIDC_PROVIDERS:

  registry:
    <<: *service
    command: [serve, registry, --host, 0.0.0.0, --grpc-port, "50051"]
    depends_on: *after-secrets
    volumes: ["registry-secrets:/run/secrets:ro"]
    environment: *peer-settings

  metadata:
    <<: *service
    command: [serve, metadata, --host, 0.0.0.0, --grpc-port, "50051"]
    depends_on: { <<: *after-secrets, identity: *started, registry: *started }
    volumes: ["metadata-secrets:/run/secrets:ro"]
    environment: *environment-settings

  marketplace:
    <<: *service
    command: [serve, marketplace, --host, 0.0.0.0, --grpc-port, "50051"]
    depends_on: { <<: *after-secrets, metadata: *started }
    volumes: ["marketplace-secrets:/run/secrets:ro"]
    environment:
      <<: *peer-settings
      OS_DATABASE_URL: postgresql://marketplace@postgres:5432/marketplace
      OS_DATABASE_PASSWORD_FILE: /run/secrets/marketplace-password

  records:
    <<: *service
    command: [serve, records, --host, 0.0.0.0, --grpc-port, "50051"]
    depends_on: { <<: *after-secrets, metadata: *started }
    volumes: ["records-secrets:/run/secrets:ro", "records-scratch:/data"]
    environment:
      <<: *environment-settings
      TMPDIR: /data # a whole organization waits there as it is exported or imported, and /tmp is memory
      OS_STORAGE_URL:
      AWS_REGION:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      AWS_ENDPOINT_URL:
      AWS_ALLOW_HTTP:

  automation:
    <<: *service
    command: [serve, automation, --host, 0.0.0.0, --grpc-port, "50051"]
    depends_on: { <<: *after-secrets, records: *started }
    volumes: ["automation-secrets:/run/secrets:ro"]
    environment:
      <<: *outbound-settings
      OS_DATABASE_URL: postgresql://automation@postgres:5432/automation
      OS_DATABASE_PASSWORD_FILE: /run/secrets/automation-password
      OS_ACTING_SECRET_FILE: /run/secrets/acting-secret
      OS_SECRET_KEY_FILE: /run/secrets/secret-key

  gateway:
    <<: *service
    command: [serve, gateway, --host, 0.0.0.0, --http-port, "3000"]
    depends_on: { marketplace: *started, records: *started, automation: *started }
    # For replicas, give a range: TENON_PORT=3000-3009.
    ports: ["127.0.0.1:${TENON_PORT:-3000}:3000"]
    environment:
      <<: *settings
      OS_CORS_ORIGINS:
    healthcheck:
      <<: *healthcheck
      test: [CMD, tenon, admin, probe, --http-port, "3000"]

  # docker compose run --rm -T tools backup - > FILE. docs/backup.md has the manual.
  tools:
    <<: *container
    profiles: [tools]
    command: [--help]
    depends_on: { databases: *completed }
    logging: { driver: none } # or Docker would keep a copy of the backup
    volumes:
      - identity-secrets:/run/secrets/identity # the four that hold the secret key, which it rotates
      - marketplace-secrets:/run/secrets/marketplace:ro
      - metadata-secrets:/run/secrets/metadata
      - records-secrets:/run/secrets/records
      - automation-secrets:/run/secrets/automation
    environment:
      OS_AUTOMATION_DATABASE_URL: postgresql://automation@postgres:5432/automation
      OS_AUTOMATION_DATABASE_PASSWORD_FILE: /run/secrets/automation/automation-password
      OS_IDENTITY_DATABASE_URL: postgresql://identity@postgres:5432/identity
      OS_IDENTITY_DATABASE_PASSWORD_FILE: /run/secrets/identity/identity-password
      OS_MARKETPLACE_DATABASE_URL: postgresql://marketplace@postgres:5432/marketplace
      OS_MARKETPLACE_DATABASE_PASSWORD_FILE: /run/secrets/marketplace/marketplace-password
      OS_DATABASE_URL: postgresql://environment@postgres:5432/environment
      OS_DATABASE_PASSWORD_FILE: /run/secrets/metadata/environment-password
      OS_SECRET_KEY_FILE: /run/secrets/metadata/secret-key

  # OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://jaeger:4318/v1/traces docker compose --profile jaeger up
  jaeger:
    image: jaegertracing/jaeger:2.15.0
    profiles: [jaeger]
    restart: unless-stopped
    ports: ["127.0.0.1:16686:16686"]

volumes:
  postgres-data:
  records-scratch:
  postgres-secrets:
  identity-secrets:
  metadata-secrets:
  registry-secrets:
  marketplace-secrets:
  records-secrets:
  automation-secrets:
