# The classroom cluster: `docker compose up -d --build`, then http://localhost:3000.
# It starts with the textbook engine; with HUSTINGS_TEXTBOOK=off, with the safe protocol.
# Its members take faults from anyone who reaches them, so ports are published on loopback only.

x-service: &service
  image: ${HUSTINGS_IMAGE:-hustings-lab}
  pull_policy: never
  networks: [bully-net]
  # Docker would ask the host's name servers for the name of a node that is down.
  dns: [127.0.0.1]
  dns_search: .
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local }

x-node: &node
  <<: *service
  command:
    [run, --lab, "--textbook=${HUSTINGS_TEXTBOOK:-on}", --, /bin/hustings, demo, job, "dashboard:3000"]
  depends_on:
    key: { condition: service_completed_successfully }
  healthcheck: &health
    test: [CMD, /bin/hustings, status]
    interval: 5s
    timeout: 10s
    retries: 3

services:
  # Makes the cluster's key at the first start, and exits.
  key:
    <<: *service
    pull_policy: build
    build:
      context: .
      args:
        BUILDER: ${HUSTINGS_BUILDER:-rust:1.100-slim}
        PROFILE: ${HUSTINGS_PROFILE:-release}
    command: [keygen, --if-missing, /var/lib/hustings/key/hustings.key]
    volumes: ["key:/var/lib/hustings/key"]

  node1:
    <<: *node
    environment: { HUSTINGS_ID: 1 }
    ports: ["127.0.0.1:${NODE1_PORT:-8081}:8080"]
    volumes: ["key:/var/lib/hustings/key:ro", "state1:/var/lib/hustings/state"]

  node2:
    <<: *node
    environment: { HUSTINGS_ID: 2 }
    ports: ["127.0.0.1:${NODE2_PORT:-8082}:8080"]
    volumes: ["key:/var/lib/hustings/key:ro", "state2:/var/lib/hustings/state"]

  node3:
    <<: *node
    environment: { HUSTINGS_ID: 3 }
    ports: ["127.0.0.1:${NODE3_PORT:-8083}:8080"]
    volumes: ["key:/var/lib/hustings/key:ro", "state3:/var/lib/hustings/state"]

  node4:
    <<: *node
    environment: { HUSTINGS_ID: 4 }
    ports: ["127.0.0.1:${NODE4_PORT:-8084}:8080"]
    volumes: ["key:/var/lib/hustings/key:ro", "state4:/var/lib/hustings/state"]

  node5:
    <<: *node
    environment: { HUSTINGS_ID: 5 }
    ports: ["127.0.0.1:${NODE5_PORT:-8085}:8080"]
    volumes: ["key:/var/lib/hustings/key:ro", "state5:/var/lib/hustings/state"]

  dashboard:
    <<: *service
    command: [dashboard, --bind, 0.0.0.0, --name, dashboard]
    ports: ["127.0.0.1:${DASHBOARD_PORT:-3000}:3000"]
    depends_on:
      key: { condition: service_completed_successfully }
    healthcheck:
      <<: *health
      test: [CMD, /bin/hustings, dashboard, --probe]

networks:
  bully-net:
    name: ${HUSTINGS_NETWORK:-bully-net}

volumes:
  key:
  state1:
  state2:
  state3:
  state4:
  state5:
