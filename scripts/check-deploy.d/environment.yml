# The tools of scripts/check-deploy.
name: warpmill-check-deploy
channels:
  - conda-forge
  - nodefaults
dependencies:
  - actionlint=1.7
  - bubblewrap
  - curl
  - docker-compose=5
  - etcd=3
  - jq=1
  - kubernetes-client=1.34
  - kubernetes-helm=4
  - kubernetes-server=1.34
  - openssl=3
  - prometheus
