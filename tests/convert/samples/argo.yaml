# As ChaosCenter wraps an engine. It is converted, but never run.
apiVersion: argoproj.io/v1alpha1
kind: CronWorkflow
metadata: {generateName: nightly-, namespace: chaos}
spec:
  schedule: "0 2 * * *"
  concurrencyPolicy: Forbid
  workflowSpec:
    entrypoint: all
    serviceAccountName: argo
    arguments:
      parameters: [{name: where, value: shop}]
    templates:
      - name: all
        steps:
          - [{name: install, template: install}]
          - [{name: hog, template: hog}, {name: traffic, template: traffic}]
          - [{name: tidy, template: tidy}]
      - name: install
        inputs:
          artifacts:
            - name: definition
              path: /tmp/definition.yaml
              raw:
                data: |
                  apiVersion: litmuschaos.io/v1alpha1
                  kind: ChaosExperiment
                  metadata: {name: pod-cpu-hog}
                  spec:
                    definition:
                      image: runner:1
                      env: [{name: CPU_CORES, value: "2"}, {name: CPU_LOAD, value: "100"}]
        container: {image: "kubectl:1", command: [kubectl, apply, -f, /tmp/definition.yaml]}
      - name: hog
        metadata: {labels: {weight: "10"}}
        inputs:
          artifacts:
            - name: engine
              path: /tmp/engine.yaml
              raw:
                data: |
                  apiVersion: litmuschaos.io/v1alpha1
                  kind: ChaosEngine
                  metadata:
                    generateName: hog-
                    labels: {workflow_run_id: "{{workflow.uid}}"}
                  spec:
                    appinfo: {appns: "{{workflow.parameters.where}}", applabel: app=web}
                    monitoring: true
                    experiments:
                      - name: pod-cpu-hog
                        spec:
                          components:
                            env: [{name: CPU_LOAD, value: "40"}]
        container: {image: "checker:1", args: [-file=/tmp/engine.yaml]}
      - name: traffic
        container: {image: "busybox:1.36", command: [wget, "http://web.{{workflow.parameters.where}}"]}
      - name: tidy
        container: {image: "kubectl:1", command: [sh, -c, kubectl delete chaosengine --all]}
