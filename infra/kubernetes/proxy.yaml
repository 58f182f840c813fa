apiVersion: apps/v1
kind: Deployment
metadata:
  name: postern-proxy
spec:
  selector:
    matchLabels: { app.kubernetes.io/component: proxy }
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 25% }
  template:
    metadata:
      labels: { app.kubernetes.io/component: proxy }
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
            matchLabels: { app.kubernetes.io/component: proxy }
      containers:
        - name: proxy
          image: nginxinc/nginx-unprivileged:1.28-alpine
          command: [nginx, -c, /etc/postern/nginx.conf, -g, daemon off;]
          ports:
            - { name: public, containerPort: 8080 }
            - { name: private, containerPort: 8081 }
          livenessProbe:
            tcpSocket: { port: public }
          readinessProbe:
            tcpSocket: { port: public }
            periodSeconds: 2
          lifecycle:
            preStop:
              exec: { command: [sleep, '5'] }
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /etc/postern, readOnly: true }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - name: settings
          configMap: { name: postern-proxy }
        - name: scratch
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: postern-public
spec:
  selector: { app.kubernetes.io/component: proxy }
  ports: [{ name: http, port: 80, targetPort: public }]
---
apiVersion: v1
kind: Service
metadata:
  name: postern-private
spec:
  selector: { app.kubernetes.io/component: proxy }
  ports: [{ name: http, port: 80, targetPort: private }]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: postern-proxy
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: postern-proxy }
  minReplicas: 2
  maxReplicas: 20
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: postern-proxy
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/component: proxy }
