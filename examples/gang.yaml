# A leader and three workers that start together, or wait together until there is room for all four.
apiVersion: pullcord.dev/v1
kind: Workflow
metadata: {name: gang}
spec:
  entry: train
  parameters:
    - {name: queue, default: default, description: "Make others with `pullcord queue set`."}
  templates:
    - name: train
      templateType: QueueJob
      queueJob:
        queue: ${{ params.queue }}
        podSets:
          - name: leader
            template: &pod
              spec:
                containers:
                  - name: main
                    image: busybox:1.36
                    command: [sleep, "1"]
                    resources:
                      requests: {cpu: 50m, memory: 16Mi}
          - {name: workers, replicas: 3, template: *pod}
