# Uses every template type once. It is only ever loaded, never run.
apiVersion: pullcord.dev/v1
kind: Workflow
metadata:
  name: everything
spec:
  entry: main
  onExit: report
  timeout: 1h
  parameters:
    - name: replicas
      type: integer
      default: 3
    - name: version
      default: 1.10
      enum: [1.9, 1.10]
    - name: pause
      default: 5s
  templates:
    - name: main
      templateType: Serial
      children: [deploy, watch, matrix, graph]
    - name: deploy
      templateType: Apply
      apply:
        manifests:
          - apiVersion: v1
            kind: ConfigMap
            metadata:
              name: settings
            data:
              replicas: ${{ params.replicas }}
              debug: off
    - name: watch
      templateType: StatusCheck
      background: true
      abortWithStatusCheck: true
      statusCheck:
        type: HTTP
        mode: Continuous
        intervalSeconds: 0.5
        tolerate:
          failedProbes: 5%
        http:
          url: http://shop/
          headers:
            X-Replicas: ${{ params.replicas }}
          criteria:
            statusCode: 200
            expression: body.contains('ok')
      expect:
        - probes.longestOutageSeconds < 2
    - name: matrix
      templateType: Parallel
      forEach: [small, large]
      as: size
      children: [measure, load]
    - name: measure
      templateType: Task
      retry:
        limit: 2
        backoff:
          duration: 300ms
      task:
        container:
          image: busybox:1.36
          command: [echo, 42, "${{ size }}"]
      metrics:
        p99:
          regex: (\d+)
          better: lower
          maxRegression: 5%
      conditionalBranches:
        - target: pause
          expression: exitCode != 0
    - name: load
      templateType: Group
      group:
        count: ${{ params.replicas }}
        job:
          apiVersion: v1
          kind: Pod
          spec:
            containers:
              - name: client
                image: busybox:1.36
                args: ["${{ index }}"]
    - name: pause
      templateType: Suspend
      deadline: ${{ params.pause }}
    - name: graph
      templateType: DAG
      dag:
        tasks:
          - template: approve
          - template: scale
            dependsOn: [approve]
          - template: delay
          - template: kills
          - template: ready
          - template: batch
          - template: remove
    - name: approve
      templateType: Approval
      when: steps['measure'].metrics.p99 > 100
      approval:
        message: Go on?
    - name: scale
      templateType: Patch
      patch:
        target: {apiVersion: apps/v1, kind: Deployment, name: shop}
        merge:
          spec:
            replicas: 5
    - name: delay
      templateType: NetworkChaos
      deadline: 20s
      networkChaos:
        action: delay
        mode: fixed-percent
        value: 25
        selector:
          labelSelectors:
            app: shop
        delay:
          latency: 90ms
          correlation: 25
    - name: kills
      templateType: Schedule
      deadline: 1m
      schedule:
        schedule: "@every 10s"
        type: PodChaos
        podChaos:
          action: pod-kill
          mode: one
          selector:
            labelSelectors:
              app: shop
    - name: ready
      templateType: Wait
      wait:
        target:
          apiVersion: v1
          kind: Pod
          selector:
            matchLabels:
              app: shop
        successWhen: object.status.phase == 'Running'
    - name: batch
      templateType: QueueJob
      queueJob:
        podSets:
          - name: workers
            replicas: 2
            template:
              spec:
                containers: [{name: main, image: "busybox:1.36"}]
    - name: remove
      templateType: Delete
      delete:
        target:
          apiVersion: v1
          kind: Pod
          selector:
            app: stale
    - name: report
      templateType: Call
      call:
        http:
          url: http://collector/runs
          method: POST
          body: ${{ run.id }} ${{ run.phase }}
