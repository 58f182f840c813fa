# From the repository's root: docker build -f infra/Dockerfile -t postern .
FROM node:24-bookworm-slim AS build
WORKDIR /opt/postern
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:24-bookworm-slim
ENV NODE_ENV=production CORE_HOST=0.0.0.0 GATEWAY_HOST=0.0.0.0
WORKDIR /opt/postern
COPY --from=build /opt/postern/package.json ./
COPY --from=build /opt/postern/node_modules node_modules
COPY --from=build /opt/postern/dist dist
COPY --from=build /opt/postern/examples examples
# The image's `node` account, by number so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 3000 4000
ENTRYPOINT ["node", "/opt/postern/dist/services/cli/main.js"]
CMD ["--help"]
