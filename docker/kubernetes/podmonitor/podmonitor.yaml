apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: drover
spec:
  selector:
    matchLabels:
      drover: enabled
  # Names the job after the app, so that the dashboard and the alerts tell apps apart.
  jobLabel: app.kubernetes.io/name
  podMetricsEndpoints:
    - port: drover-admin
