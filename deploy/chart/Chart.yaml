apiVersion: v2
name: pullcord
description: Experiments on Kubernetes that you can always stop and that always clean up.
type: application
version: 0.1.0
appVersion: 0.1.0
