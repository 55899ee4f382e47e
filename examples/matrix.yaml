# Runs one step for every combination of two lists, and keeps a number from each.
apiVersion: pullcord.dev/v1
kind: Workflow
metadata: {name: matrix}
spec:
  entry: each-tool
  parameters:
    - {name: sizes, type: list, default: [1, 8], description: MiB to hash.}
  templates:
    - {name: each-tool, templateType: Serial, forEach: [md5sum, sha256sum], as: tool, children: [hash]}
    - name: hash
      templateType: Task
      forEach: params.sizes
      forEachParallelism: 2
      retry: {limit: 1}
      timeout: 2m
      task:
        container:
          image: busybox:1.36
          # Values go in as arguments, so that the shell never reads them as code.
          command: [sh, -c, 'dd if=/dev/zero bs=1M count="$1" | "$0"', "${{ tool }}", "${{ item }}"]
      metrics:
        duration: {value: finishedAt - startedAt, unit: s, better: lower}
