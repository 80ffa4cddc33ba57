# Goes after compose.yaml, to try it on a machine with no GPU.
services:
  daemon:
    command: [--devices=cpu]
    deploy: !reset null
