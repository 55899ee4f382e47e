# A game day: the primary is lost, the runbook starts a standby and sends the traffic there, and the time until
# the service is back is measured. With `-p objective=1` that takes too long, and the run fails.
apiVersion: pullcord.dev/v1
kind: Workflow
metadata: {name: failover}
x-server: &server
  terminationGracePeriodSeconds: 1
  containers:
    - name: server
      image: busybox:1.36
      command: [sh, -c, "hostname > /tmp/index.html; exec httpd -f -p 8080 -h /tmp"]
      readinessProbe:
        tcpSocket: {port: 8080}
        periodSeconds: 1
x-routes: &routes
  apiVersion: discovery.k8s.io/v1
  kind: EndpointSlice
  selector: {kubernetes.io/service-name: store}
spec:
  entry: main
  ephemeralNamespace: true
  safety: {maxTargets: 1}
  parameters:
    - {name: objective, type: number, default: 60, description: The most seconds that recovery may take.}
    - name: check
      default: requests
      enum: [requests, endpoints]
      description: What counts as being back. Simulated pods answer no requests, so there only endpoints can.
  templates:
    - {name: main, templateType: Serial, children: [deploy, primary-serves, lose-primary, recovery]}
    - name: deploy
      templateType: Apply
      timeout: 3m
      apply:
        manifests:
          # A bare pod, so that nothing brings it back.
          - apiVersion: v1
            kind: Pod
            metadata: {name: primary, labels: {site: primary}}
            spec: *server
          - apiVersion: apps/v1
            kind: Deployment
            metadata: {name: standby}
            spec:
              replicas: 0
              minReadySeconds: 1
              selector:
                matchLabels: {site: standby}
              template:
                metadata:
                  labels: {site: standby}
                spec: *server
          - apiVersion: v1
            kind: Service
            metadata: {name: store}
            spec:
              selector: {site: primary}
              ports:
                - {port: 80, targetPort: 8080}
    - name: primary-serves
      templateType: StatusCheck
      timeout: 1m
      statusCheck:
        type: Resource
        intervalSeconds: 0.2
        failureThreshold: 0
        resource:
          target: *routes
          successWhen: object.endpoints.exists(each, each.conditions.ready)
    - name: lose-primary
      templateType: PodChaos
      podChaos: {action: pod-kill, mode: one, selector: {labelSelectors: {site: primary}}}
    - name: recovery
      templateType: Serial
      timeout: 5m
      children: [start-standby, standby-ready, switch-over, standby-is-routed, standby-answers]
      metrics:
        recoveryTime: {value: "finishedAt - steps['lose-primary'].startedAt", unit: s, better: lower}
      expect: [metrics.recoveryTime <= params.objective]
    - name: start-standby
      templateType: Patch
      patch:
        target: {apiVersion: apps/v1, kind: Deployment, name: standby}
        merge: {spec: {replicas: 1}}
    - name: standby-ready
      templateType: Wait
      wait: {target: {apiVersion: apps/v1, kind: Deployment, name: standby}}
    - name: switch-over
      templateType: Patch
      patch:
        target: {apiVersion: v1, kind: Service, name: store}
        merge: {spec: {selector: {site: standby}}}
    - name: standby-is-routed
      templateType: StatusCheck
      statusCheck:
        type: Resource
        intervalSeconds: 0.2
        failureThreshold: 0
        resource:
          target: *routes
          successWhen: object.endpoints.exists(each, each.conditions.ready && each.targetRef.name != 'primary')
    - name: standby-answers
      templateType: StatusCheck
      when: params.check == 'requests'
      statusCheck:
        type: HTTP
        intervalSeconds: 0.2
        failureThreshold: 0
        http: {url: "http://store/", criteria: {statusCode: "200", expression: "body.startsWith('standby')"}}
