# Tests a deployment from two sides, and asks a person before it counts. Answer with `pullcord approve RUN`.
apiVersion: pullcord.dev/v1
kind: Workflow
metadata: {name: release-gate}
spec:
  entry: main
  onExit: report
  keepOnFailure: 30m
  templates:
    - name: main
      templateType: DAG
      dag:
        tasks:
          - {template: deploy}
          - {template: self-test}
          - {template: replicas-ready, dependsOn: [deploy]}
          - {template: sign-off, dependsOn: [self-test, replicas-ready]}
    - {name: deploy, templateType: Apply, timeout: 3m, apply: {files: [web.yaml]}}
    - name: self-test
      templateType: Task
      task:
        container: {image: busybox:1.36, command: [which, httpd]}
    - name: replicas-ready
      templateType: StatusCheck
      statusCheck:
        type: Resource
        intervalSeconds: 0.5
        successThreshold: 2
        resource:
          target: {apiVersion: apps/v1, kind: Deployment, name: web}
          successWhen: object.status.readyReplicas == object.spec.replicas
    - {name: sign-off, templateType: Approval, deadline: 1h, approval: {message: "Release this build?"}}
    - name: report
      templateType: Task
      task:
        container: {image: busybox:1.36, command: [echo, "${{ run.name }} ended as ${{ run.phase }}"]}
