# Does the service keep answering on one replica? Needs containers that really run.
apiVersion: pullcord.dev/v1
kind: Workflow
metadata: {name: scale-down}
spec:
  entry: main
  ephemeralNamespace: true
  templates:
    - {name: main, templateType: Serial, children: [deploy, stays-up, one-replica, ask-the-survivor]}
    - {name: deploy, templateType: Apply, timeout: 3m, apply: {files: [web.yaml]}}
    - name: stays-up
      templateType: StatusCheck
      background: true
      abortWithStatusCheck: true
      statusCheck:
        type: HTTP
        mode: Continuous
        intervalSeconds: 0.5
        failureThreshold: 10
        http: {url: "http://web/", criteria: {statusCode: "200"}}
      expect: [probes.longestOutageSeconds < 5]
    - name: one-replica
      templateType: Patch
      background: true
      patch:
        target: {apiVersion: apps/v1, kind: Deployment, name: web}
        merge: {spec: {replicas: 1}}
        restore: step
    - {name: ask-the-survivor, templateType: Serial, children: [observe, ask]}
    - {name: observe, templateType: Suspend, deadline: 5s}
    - name: ask
      templateType: Call
      call:
        exec:
          selector: {labelSelectors: {app: web}}
          mode: all
          command: [cat, /tmp/index.html]
      expect: [jobs.successful == 1]
