# Deploys a web server, and runs a client Job against it. `pullcord logs RUN client` shows the replies.
apiVersion: pullcord.dev/v1
kind: Workflow
metadata: {name: web-and-client}
spec:
  entry: main
  templates:
    - {name: main, templateType: Serial, children: [deploy, client]}
    - {name: deploy, templateType: Apply, timeout: 3m, apply: {files: [web.yaml]}}
    - name: client
      templateType: Apply
      timeout: 3m
      apply:
        manifests:
          - apiVersion: batch/v1
            kind: Job
            metadata: {name: client}
            spec:
              backoffLimit: 0
              template:
                spec:
                  restartPolicy: Never
                  containers:
                    - name: client
                      image: busybox:1.36
                      command:
                        - sh
                        - -ec
                        - |
                          # A Service routes a moment after its pods are ready.
                          for try in $(seq 30); do timeout 2 wget -qO /dev/null http://web/ 2>/dev/null && break; sleep 0.5; done
                          for request in 1 2 3; do timeout 5 wget -qO- http://web/; done
