# Uses most of what a Scenario can say. It is converted, but never run.
apiVersion: frisbee.dev/v1alpha1
kind: Template
metadata: {name: store}
spec:
  inputs:
    parameters: {peers: none}
  service:
    decorators:
      labels: {tier: data}
      annotations: {team: storage}
      telemetry: [resources]
      ingressPort: {name: http}
    containers:
      - name: main
        image: busybox:1.36
        command: [sh, -c, "echo {{.inputs.parameters.peers}} in {{.inputs.namespace}}; httpd -f -p 8080"]
        ports: [{name: http, containerPort: 8080}]
    callables:
      greet: {container: main, command: [echo, "{{ .inputs.parameters.peers }}"]}
---
apiVersion: frisbee.dev/v1alpha1
kind: Template
metadata: {name: reader}
spec:
  inputs:
    parameters: {from: nowhere, times: "5"}
  service:
    priorityClassName: low
    containers:
      - name: main
        image: busybox:1.36
        command: [sh, -c, "for i in $(seq {{.inputs.parameters.times}}); do wget -O- {{.inputs.parameters.from}}:8080; done"]
---
apiVersion: frisbee.dev/v1alpha1
kind: Template
metadata: {name: slow}
spec:
  inputs:
    parameters: {pod: nobody, lasting: 20s}
  chaos:
    raw: |
      apiVersion: chaos-mesh.org/v1alpha1
      kind: NetworkChaos
      metadata: {labels: {made: elsewhere}}
      spec:
        action: delay
        mode: all
        duration: {{.inputs.parameters.lasting}}
        delay: {latency: 50ms}
        selector:
          pods:
            rendered-for: [{{.inputs.parameters.pod}}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: results}
spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}
---
apiVersion: frisbee.dev/v1alpha1
kind: Scenario
metadata:
  name: everything
  labels: {suite: nightly}
spec:
  testData:
    volume: {claimName: results}
    globalNamespace: false
  actions:
    - action: Cluster
      name: stores
      cluster:
        templateRef: store
        instances: 3
        inputs: [{peers: left}, {peers: right}]
        tolerate: {failedJobs: 1}
        placement: {collocate: true, conflictsWith: [readers], nodes: [node-1]}
        resources:
          total: {cpu: "3", memory: 600M}
          distribution: {name: uniform}
    - action: Service
      name: warm-up
      depends: {running: [stores]}
      service:
        templateRef: reader
        inputs: [{from: stores-1}]
    - action: Cluster
      name: readers
      depends: {success: [warm-up], after: 10s}
      assert: {state: '{{.IsRunning "stores"}} && {{.NumFailedJobs}} == 0'}
      cluster:
        templateRef: reader
        instances: 4
        inputs: [{from: .cluster.stores.all, times: "50"}]
        schedule: {cron: "@every 5s", startingDeadlineSeconds: 30}
    - action: Chaos
      name: lag
      depends: {running: [readers]}
      chaos:
        templateRef: slow
        inputs: [{pod: stores-2, lasting: 1h}]
    - action: Call
      name: greetings
      depends: {running: [lag]}
      call:
        callable: greet
        services: [stores-1, stores-2]
        expect: [{stdout: ^left}, {stdout: ^right}]
        schedule: {sequential: true}
        tolerate: {failedJobs: 1}
    - action: Delete
      name: repair
      depends: {success: [greetings]}
      delete: {jobs: [lag]}
    - action: Cascade
      name: waves
      depends: {success: [repair]}
      cascade:
        templateRef: slow
        inputs: [{pod: stores-1}, {pod: stores-3}]
        schedule:
          timeline: {total: 1m, distribution: {name: uniform}}
    - action: Delete
      name: teardown
      depends: {running: [stores], success: [readers, waves]}
      delete: {jobs: [stores]}
