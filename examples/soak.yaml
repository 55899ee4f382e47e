# Keeps a service under load for an hour, while a check watches its replicas. Made to be aborted.
apiVersion: pullcord.dev/v1
kind: Workflow
metadata: {name: soak}
spec:
  entry: main
  ephemeralNamespace: true
  parameters:
    - {name: duration, default: 1h, description: How long the load lasts.}
  templates:
    - {name: main, templateType: Serial, children: [deploy, load, stays-available, soak]}
    - {name: deploy, templateType: Apply, timeout: 3m, apply: {files: [web.yaml]}}
    - name: load
      templateType: Task
      background: true
      forEach: [a, b, c]
      forEachParallelism: 3
      task:
        # Only simulated nodes read this; without it they would end the pod at once.
        annotations: {sandbox.pullcord.dev/run-for: forever}
        container:
          image: busybox:1.36
          command: [sh, -c, "trap exit TERM; while true; do timeout 2 wget -qO- http://web/; sleep 1; done"]
    - name: stays-available
      templateType: StatusCheck
      background: true
      abortWithStatusCheck: true
      statusCheck:
        type: Resource
        mode: Continuous
        intervalSeconds: 2
        resource:
          target: {apiVersion: apps/v1, kind: Deployment, name: web}
          successWhen: object.status.availableReplicas >= 1
    - {name: soak, templateType: Suspend, deadline: "${{ params.duration }}"}
