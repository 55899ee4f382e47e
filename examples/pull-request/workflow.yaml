# Installs a Helm chart in a namespace of its own, tests it and removes it all, so that any number of pull
# requests can be tested at once. It needs helm on PATH:
#   pullcord run examples/pull-request/workflow.yaml -p revision=$(git rev-parse HEAD) --junit junit.xml
apiVersion: pullcord.dev/v1
kind: Workflow
metadata: {name: pull-request}
spec:
  entry: main
  ephemeralNamespace: true
  timeout: 15m
  parameters:
    - {name: revision, default: local, description: The commit under test.}
    - {name: image, default: "busybox:1.36", description: The image built from it.}
  templates:
    - {name: main, templateType: Serial, children: [install, tests]}
    - name: install
      templateType: Apply
      timeout: 5m
      apply:
        helm:
          chart: chart
          release: shop
          set: {image: "${{ params.image }}", revision: "${{ params.revision }}"}
    - {name: tests, templateType: Parallel, continueOnFailure: true, children: [is-redundant, serves-the-revision]}
    - name: is-redundant
      templateType: StatusCheck
      statusCheck:
        type: Resource
        intervalSeconds: 1
        resource:
          target: {apiVersion: apps/v1, kind: Deployment, name: shop}
          successWhen: object.status.availableReplicas >= 2
    - name: serves-the-revision
      templateType: Task
      timeout: 2m
      retry: {limit: 2}
      task:
        # What a simulated node prints in place of the command.
        annotations: {sandbox.pullcord.dev/stdout: "${{ params.revision }}"}
        container: {image: busybox:1.36, command: [timeout, "10", wget, -qO-, "http://shop/"]}
      expect: [stdout == params.revision]
