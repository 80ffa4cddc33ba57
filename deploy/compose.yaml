# The daemon and an example client, which share only the socket directory.
#
#   docker compose -f deploy/compose.yaml up --build
#
# With no GPU, add -f deploy/compose.cpu.yaml.
name: warpmill

x-locked-down: &locked-down
  image: warpmill
  pull_policy: never
  read_only: true
  network_mode: none
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  daemon:
    <<: *locked-down
    build: ..
    restart: unless-stopped
    # Longer than --drain_timeout and the 10 s that follow it.
    stop_grace_period: 35s
    volumes:
      - sockets:/run/warpmill
      - kernels:/var/cache/warpmill
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]

  client:
    <<: *locked-down
    entrypoint: [warpmill_sort_example]
    healthcheck:
      disable: true
    # Any uid but the daemon's, which is an administrator. The group opens the sockets.
    user: "1000:1000"
    group_add: ["9277"]
    environment:
      WARPMILL_ADDRESS: /run/warpmill
    volumes:
      - sockets:/run/warpmill:ro
    depends_on:
      daemon:
        condition: service_healthy

volumes:
  sockets:
  kernels:
