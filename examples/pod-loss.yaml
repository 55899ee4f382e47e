# Does a service under load survive losing a pod? With three replicas it does.
# With `-p replicas=1` its check aborts the run.
apiVersion: pullcord.dev/v1
kind: Workflow
metadata: {name: pod-loss}
spec:
  entry: main
  ephemeralNamespace: true
  safety: {maxTargets: 1}
  parameters:
    - {name: replicas, type: integer, default: 3}
    - name: check
      default: requests
      enum: [requests, replicas]
      description: What must hold. Simulated pods answer no requests, so there only replicas can be checked.
  templates:
    - {name: main, templateType: Serial, children: [deploy, experiment]}
    - name: experiment
      templateType: Serial
      children: [load, keeps-answering, stays-available, kill, observe, recovered]
    - name: deploy
      templateType: Apply
      timeout: 3m
      apply:
        manifests:
          - apiVersion: apps/v1
            kind: Deployment
            metadata: {name: shop}
            spec:
              replicas: ${{ params.replicas }}
              # Like most real services, it takes a few seconds to start.
              minReadySeconds: 3
              selector:
                matchLabels: {app: shop}
              template:
                metadata:
                  labels: {app: shop}
                spec:
                  terminationGracePeriodSeconds: 1
                  containers:
                    - name: shop
                      image: busybox:1.36
                      command: [sh, -c, "sleep 3; hostname > /tmp/index.html; exec httpd -f -p 8080 -h /tmp"]
                      readinessProbe:
                        tcpSocket: {port: 8080}
                        periodSeconds: 1
          - apiVersion: v1
            kind: Service
            metadata: {name: shop}
            spec:
              selector: {app: shop}
              ports:
                - {port: 80, targetPort: 8080}
    - name: load
      templateType: Task
      background: true
      task:
        # Only simulated nodes read this; without it they would end the pod at once.
        annotations: {sandbox.pullcord.dev/run-for: forever}
        container:
          image: busybox:1.36
          command: [sh, -c, "trap exit TERM; while true; do timeout 1 wget -qO- http://shop/; sleep 0.2; done"]
    - name: keeps-answering
      templateType: StatusCheck
      when: params.check == 'requests'
      background: true
      abortWithStatusCheck: true
      statusCheck:
        type: HTTP
        mode: Continuous
        intervalSeconds: 0.5
        http: {url: "http://shop/", criteria: {statusCode: "200"}}
    - name: stays-available
      templateType: StatusCheck
      when: params.check == 'replicas'
      background: true
      abortWithStatusCheck: true
      statusCheck:
        type: Resource
        mode: Continuous
        intervalSeconds: 0.5
        failureThreshold: 1
        resource:
          target: {apiVersion: apps/v1, kind: Deployment, name: shop}
          successWhen: object.status.availableReplicas >= 1
    - name: kill
      templateType: PodChaos
      podChaos: {action: pod-kill, mode: one, selector: {labelSelectors: {app: shop}}}
    - {name: observe, templateType: Suspend, deadline: 5s}
    - name: recovered
      templateType: Wait
      timeout: 1m
      wait: {target: {apiVersion: apps/v1, kind: Deployment, name: shop}}
