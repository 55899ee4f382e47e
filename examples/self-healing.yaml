# Deletes every pod of a Deployment, and measures how long Kubernetes takes to replace them.
apiVersion: pullcord.dev/v1
kind: Workflow
metadata: {name: self-healing}
spec:
  entry: main
  ephemeralNamespace: true
  templates:
    - {name: main, templateType: Serial, children: [deploy, delete-pods, recovered]}
    - {name: deploy, templateType: Apply, timeout: 3m, apply: {files: [web.yaml]}}
    - name: delete-pods
      templateType: Delete
      timeout: 1m
      delete:
        target: {apiVersion: v1, kind: Pod, selector: {app: web}}
    - name: recovered
      templateType: Wait
      timeout: 1m
      wait:
        target: {apiVersion: v1, kind: Pod, selector: {app: web}}
      metrics:
        recovery: {value: "finishedAt - steps['delete-pods'].startedAt", unit: s, better: lower}
      expect: [metrics.recovery < 60]
