# What the edits start from. Each is written so that the server has to fill in, drop or respell some of it.
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME, labels: {tier: web, blank: ""}}
spec:
  replicas: 2
  paused: false
  strategy: {}
  selector: {matchLabels: {app: NAME}}
  template:
    metadata:
      labels: {app: NAME}
      annotations: {level: info}
    spec:
      hostNetwork: false
      automountServiceAccountToken: false
      serviceAccountName: shop
      affinity: {}
      tolerations: []
      priorityClassName: ""
      nodeSelector: {disk: ssd, zone: a}
      volumes: [{name: scratch, emptyDir: {sizeLimit: 0.5Gi}}, {name: config, configMap: {name: shop}}]
      containers:
        - name: app
          image: shop:1
          args: [--a, --b]
          env: [{name: A, value: ""}, {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
          ports: [{name: http, containerPort: 80}]
          resources: {limits: {cpu: 1000m, memory: 1024Mi}, requests: {cpu: 0.5}}
          readinessProbe: {httpGet: {port: http}, initialDelaySeconds: 0}
          volumeMounts: [{name: scratch, mountPath: /tmp, readOnly: false}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: NAME}
spec:
  selector: {matchLabels: {app: NAME}}
  template:
    metadata:
      labels: {app: NAME}
      annotations:
    spec:
      tolerations:
      containers: [{name: app, image: "shop:1"}]
---
apiVersion: v1
kind: Service
metadata: {name: NAME}
spec: {clusterIP: "", selector: {app: shop}, ports: [{name: http, port: 80}]}
---
apiVersion: v1
kind: Secret
metadata: {name: NAME}
data: {token: dG9rZW4tb2YtdGhlLWNoYXJ0}
stringData: {password: password-of-the-chart}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: NAME}
data: {mode: fast, empty: ""}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: NAME}
spec: {podSelector: {}, ingress: [{ports: [{port: 80}], from: [{namespaceSelector: {}, podSelector: {}}]}]}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: NAME}
spec: {size: 3, enabled: false, parts: [a, b]}
