# A base. docs/deployment.md shows the overlay that adds your image, address, app file and secrets.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs: { app.kubernetes.io/name: postern }
    includeSelectors: true
resources:
  - kubernetes/core.yaml
  - kubernetes/gateway.yaml
  - kubernetes/proxy.yaml
configMapGenerator:
  - name: postern-proxy
    files: [proxy/nginx.conf, proxy/public.conf, kubernetes/upstreams.conf]
  - name: postern-core
    literals: [SHUTDOWN_DELAY_MS=5000, AUTH_TRUSTED_PROXIES=uniquelocal]
  - name: postern-gateway
    literals: [SHUTDOWN_DELAY_MS=5000, MCP_ENABLED=true, 'CORE_URL=http://postern-core:4000']
