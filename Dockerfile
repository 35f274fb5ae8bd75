ARG BASE=node:24-slim

FROM ${BASE} AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM ${BASE}
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
COPY package.json LICENSE /app/
RUN chmod a+r /app/package.json /app/LICENSE && install -d -o 1000 -g 1000 /data
WORKDIR /data
# Only the demo and the sandbox write a temporary file, and /tmp may be read-only.
ENV TMPDIR=/data
# Left alone, V8 lets garbage grow with the size of the machine.
ENV NODE_OPTIONS="--max-old-space-size=256 --max-semi-space-size=16"
# Numeric, so that Kubernetes can tell that it is not root.
USER 1000:1000
# No shell and no npm in between: node itself must get SIGTERM.
# Under so low a limit V8 would collect whenever the heap has grown by 30%. NODE_OPTIONS does not take the flag.
ENTRYPOINT ["node", "--heap-growing-percent=60", "/app/dist/cli/bin.js"]
CMD ["--help"]
