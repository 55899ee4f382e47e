# Uses most of what a ChaosEngine can say. It is converted, but never run.
apiVersion: litmuschaos.io/v1alpha1
kind: ChaosEngine
metadata: {name: bad-day, namespace: chaos}
spec:
  engineState: active
  annotationCheck: "false"
  appinfo: {appns: shop, applabel: "app=web,tier in (a,b)", appkind: deployment}
  auxiliaryAppInfo: "data:app=db"
  chaosServiceAccount: runner
  jobCleanUpPolicy: retain
  components:
    runner: {imagePullPolicy: Always}
  experiments:
    - name: pod-delete
      spec:
        components:
          nodeSelector: {pool: tools}
          statusCheckTimeouts: {timeout: 90}
          env:
            - {name: TOTAL_CHAOS_DURATION, value: "30"}
            - {name: CHAOS_INTERVAL, value: "10"}
            - {name: FORCE, value: "true"}
            - {name: PODS_AFFECTED_PERC, value: "50"}
            - {name: RAMP_TIME, value: "5"}
            - {name: SOCKET_PATH, value: /run/runtime.sock}
            - {name: HOME_MADE, value: "1"}
        probe:
          - name: front-page
            type: httpProbe
            mode: Continuous
            httpProbe/inputs:
              url: http://web.shop:8080/
              method:
                get: {criteria: "==", responseCode: "200"}
            runProperties: {probeTimeout: 2s, interval: 4s, attempt: 2, probePollingInterval: 2s}
          - name: rows
            type: cmdProbe
            mode: Edge
            cmdProbe/inputs:
              command: count-rows
              source: {image: "tools:1", env: [{name: TABLE, value: orders}]}
              comparator: {type: int, criteria: ">=", value: "10"}
            runProperties: {probeTimeout: 5, interval: 2, retry: 3, initialDelaySeconds: 4}
    - name: pod-network-latency
      spec:
        components:
          env:
            - {name: NETWORK_LATENCY, value: "300"}
            - {name: JITTER, value: "20"}
            - {name: DESTINATION_HOSTS, value: db.data.svc}
            - {name: TARGET_PODS, value: "web-0,web-1"}
        probe:
          - name: errors
            type: promProbe
            mode: OnChaos
            promProbe/inputs:
              endpoint: http://prometheus.watch.svc:9090
              query: sum(rate(errors[1m]))
              comparator: {criteria: between, value: "0,0.5"}
            runProperties: {probeTimeout: 3s, probePollingInterval: 5s, stopOnFailure: false}
          - name: no-debris
            type: k8sProbe
            mode: EOT
            k8sProbe/inputs:
              {group: batch, version: v1, resource: jobs, namespace: data, labelSelector: role=repair, operation: absent}
            runProperties: {interval: 5s, attempt: 3}
