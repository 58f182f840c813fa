apiVersion: apps/v1
kind: Deployment
metadata:
  name: postern-core
spec:
  selector:
    matchLabels: { app.kubernetes.io/component: core }
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 25% }
  template:
    metadata:
      labels: { app.kubernetes.io/component: core }
      annotations: { prometheus.io/scrape: 'true', prometheus.io/port: '4000' }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 35
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/component: core }
      containers:
        - name: core
          image: postern
          args: [core, /app/app.yaml]
          ports: [{ name: http, containerPort: 4000 }]
          envFrom:
            - configMapRef: { name: postern-core }
            - secretRef: { name: postern-core }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            timeoutSeconds: 3
          resources:
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts: [{ name: app, mountPath: /app, readOnly: true }]
      volumes:
        - name: app
          configMap: { name: postern-app }
---
apiVersion: v1
kind: Service
metadata:
  name: postern-core
spec:
  selector: { app.kubernetes.io/component: core }
  ports: [{ name: http, port: 4000, targetPort: http }]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: postern-core
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: postern-core }
  minReplicas: 2
  # Each core may open DATABASE_POOL_SIZE connections, and a rollout adds a quarter more cores.
  # Six fit PostgreSQL's default max_connections. Raise the two together.
  maxReplicas: 6
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: postern-core
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/component: core }
