#!/bin/sh
# Writes the .env that docker-compose.yml needs into the working folder, with new secrets.
set -eu

if [ -e .env ]; then
  echo ".env already exists, and its passwords may be in use. To start over, move it away." >&2
  exit 1
fi

secret() {
  od -An -N32 -tx1 /dev/urandom | tr -d ' \n'
}

umask 077
cat >.env <<SETTINGS
# Only the names below reach a service. Put other settings in core.env or gateway.env.

# The folder that holds app.yaml, and the address at which clients reach the public listener.
POSTERN_APP_DIR=./examples/helpdesk
POSTERN_PUBLIC_URL=http://localhost:8080

# With oauth2, clients sign in and the MCP tokens are not used.
MCP_AUTH_STRATEGY=token
MCP_TOKEN_ADMIN=$(secret)
MCP_TOKEN_MEMBER=$(secret)
MCP_TOKEN_VIEWER=$(secret)
API_TOKEN_ADMIN=$(secret)

AUTH_ADMIN_EMAIL=admin@example.com
AUTH_ADMIN_PASSWORD=$(secret)
AUTH_SECRET=$(secret)
CORE_SERVICE_SECRET=$(secret)
POSTGRES_PASSWORD=$(secret)
REDIS_PASSWORD=$(secret)
GRAFANA_PASSWORD=$(secret)
SETTINGS
echo "Wrote .env. Start with: docker compose up --build"
