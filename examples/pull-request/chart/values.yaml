image: busybox:1.36
replicas: 2
revision: unknown
