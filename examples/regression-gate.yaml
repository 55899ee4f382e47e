# A benchmark matrix that fails when any cell gets more than 25% slower than in an earlier run:
#   pullcord run examples/regression-gate.yaml -o json > baseline.json
#   pullcord run examples/regression-gate.yaml --baseline baseline.json -p rounds=4
apiVersion: pullcord.dev/v1
kind: Workflow
metadata: {name: regression-gate}
spec:
  entry: each-tool
  locks: [benchmarks]
  parameters:
    - {name: sizes, type: list, default: [64, 128], description: MiB to hash.}
    - {name: samples, type: integer, default: 3, description: Jobs for each cell. Their median is compared.}
    - {name: rounds, type: integer, default: 1, description: More stand in for a slower build.}
  templates:
    - {name: each-tool, templateType: Serial, forEach: [md5sum, sha256sum], as: tool, children: [hash]}
    - name: hash
      templateType: Group
      forEach: params.sizes
      as: size
      timeout: 5m
      group:
        count: ${{ params.samples }}
        parallelism: 1
        job:
          apiVersion: v1
          kind: Pod
          metadata:
            annotations:
              # What a simulated node prints in place of the command.
              sandbox.pullcord.dev/stdout: "real ${{ double(size) * double(params.rounds) / 200.0 }}"
          spec:
            containers:
              - name: hash
                image: busybox:1.36
                command:
                  - sh
                  - -c
                  - 'dd if=/dev/zero bs=1M count="$1" 2>/dev/null | time -p "$0"'
                  - ${{ tool }}
                  - ${{ int(size) * params.rounds }}
      metrics:
        seconds: {regex: 'real ([0-9.]+)', unit: s, better: lower, maxRegression: 25%}
