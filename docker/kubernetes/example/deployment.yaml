apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  labels:
    drover: enabled
spec:
  replicas: 3
  selector:
    matchLabels:
      app.kubernetes.io/name: shop
  template:
    metadata:
      labels:
        app.kubernetes.io/name: shop
    spec:
      automountServiceAccountToken: false
      # For the app's shutdown and then Drover's, one after the other.
      terminationGracePeriodSeconds: 45
      containers:
        # Stands in for your app: it reads one key a second from localhost:6379.
        - name: app
          image: redis:7
          command: [redis-cli, -r, "-1", -i, "1", GET, "product:1"]
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: drover, key: redis-password}
          resources:
            requests: {cpu: 10m, memory: 16Mi}
            limits: {memory: 64Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
