# A system under test that stays between runs. `pullcord workflow delete environment` removes it.
apiVersion: pullcord.dev/v1
kind: Workflow
metadata: {name: environment}
spec:
  entry: deploy
  parameters:
    - {name: greeting, default: hello}
  templates:
    - name: deploy
      templateType: Apply
      timeout: 3m
      apply:
        keep: revision
        files: [web.yaml]
        ignoreFields: [spec.replicas]
        manifests:
          - apiVersion: v1
            kind: ConfigMap
            metadata: {name: settings}
            data: {greeting: "${{ params.greeting }}"}
