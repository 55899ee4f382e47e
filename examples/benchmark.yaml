# Six jobs, three at a time, of which one may fail. Each prints a number, and the step sums them up.
apiVersion: pullcord.dev/v1
kind: Workflow
metadata: {name: benchmark}
spec:
  entry: clients
  parameters:
    - {name: count, type: integer, default: 6}
  templates:
    - name: clients
      templateType: Group
      group:
        count: ${{ params.count }}
        parallelism: 3
        tolerate: {failedJobs: 1}
        job:
          apiVersion: v1
          kind: Pod
          metadata:
            annotations:
              # What a simulated node prints in place of the command.
              sandbox.pullcord.dev/stdout: "latency: ${{ 20 + index % 7 }} ms"
          spec:
            containers:
              - name: client
                image: busybox:1.36
                command: [echo, "latency: ${{ 20 + index % 7 }} ms"]
      metrics:
        latency: {regex: 'latency: (\d+)', unit: ms, better: lower}
      expect: [statistics.latency.p95 < 50]
