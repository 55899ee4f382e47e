# The smallest useful run: one pod, then two side by side.
apiVersion: pullcord.dev/v1
kind: Workflow
metadata: {name: hello}
spec:
  entry: main
  parameters:
    - {name: who, default: world}
  templates:
    - {name: main, templateType: Serial, children: [greet, both]}
    - name: greet
      templateType: Task
      task:
        container:
          image: busybox:1.36
          command: [echo, "hello, ${{ params.who }}"]
    - {name: both, templateType: Parallel, children: [host, clock]}
    - name: host
      templateType: Task
      task:
        container: {image: busybox:1.36, command: [uname, -a]}
    - name: clock
      templateType: Task
      task:
        container: {image: busybox:1.36, command: [date]}
