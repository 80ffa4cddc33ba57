apiVersion: v2
name: warpmill
description: A daemon on each GPU node that sorts, reduces, scans and selects for the node's pods
type: application
version: 0.1.0
appVersion: 0.1.0
# For gRPC probes.
kubeVersion: ">=1.27.0-0"
