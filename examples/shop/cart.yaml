# Each user's cart, in Redis.
apiVersion: v1
kind: ConfigMap
metadata: {name: cart}
data:
  main.py: |
    from stores import redis
    from web import Refused, call, number, route, serve, user


    @route("GET", "/cart")
    def show(query):
        fields = redis("HGETALL", f"cart:{user(query)}")
        return dict(zip(fields[::2], map(int, fields[1::2])))


    @route("POST", "/cart")
    def add(query):
        product = number(query, "product")
        if product not in [each["id"] for each in call("GET", "catalog", "/products", timeout=3)]:
            raise Refused(404, f"there is no product {product}")
        redis("HINCRBY", f"cart:{user(query)}", product, 1)
        redis("EXPIRE", f"cart:{user(query)}", 3600)
        return show(query)


    @route("DELETE", "/cart")
    def empty(query):
        redis("DEL", f"cart:{user(query)}")
        return {}


    serve()
---
apiVersion: v1
kind: Service
metadata: {name: cart}
spec:
  selector: {app: cart}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart}
spec:
  replicas: 2
  selector:
    matchLabels: {app: cart}
  template:
    metadata:
      labels: {app: cart}
    spec:
      terminationGracePeriodSeconds: 10
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: cart}
      containers:
        - name: cart
          image: python:3.11-slim
          command: [python, /app/main.py]
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /cart, port: http}
            periodSeconds: 1
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            # A weakness: this asks Redis, so an outage there restarts these pods. /healthz would not.
            httpGet: {path: /cart, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          lifecycle:
            preStop:
              exec: {command: [sleep, "2"]}
          resources:
            requests: {cpu: 25m, memory: 32Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: code, mountPath: /app}
      volumes:
        - name: code
          projected:
            sources:
              - configMap: {name: shop-common}
              - configMap: {name: cart}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: cart}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: cart}
