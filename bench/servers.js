import { fileURLToPath } from "node:url";
import { runnerImport } from "vite";

// The tests' own TypeScript helpers start the servers.
async function helper(name) {
  const path = fileURLToPath(new URL(`../test/support/servers/${name}.ts`, import.meta.url));
  return (await runnerImport(path, { configFile: false })).module;
}

/**
 * Runs `use` beside a real MinIO and, unless told otherwise, a real OpenSearch. New sinks come as [location, env].
 * As in the tests, a server that its variable names is used, and not started.
 */
export async function withServers(use, { openSearch = true } = {}) {
  const stops = [];
  async function need(variable, start) {
    if (process.env[variable]) return;
    const server = await start();
    if (!server) throw new Error("This case needs micromamba, to install real servers.");
    Object.assign(process.env, server.env);
    stops.push(() => {
      delete process.env[variable];
      return server.stop();
    });
  }
  try {
    await need("TEST_S3_ENDPOINT", (await helper("minio")).startMinio);
    if (openSearch) await need("TEST_OPENSEARCH_URL", async () => (await helper("opensearch")).startOpenSearch(""));
    const { freshBucket, awsEnv, s3Endpoint } = await helper("s3");
    const proxy = await (await helper("fault-proxy")).startFaultProxy(s3Endpoint);
    stops.push(proxy.close);
    return await use({
      newBucket: async () => [(await freshBucket()).url, awsEnv()],
      newIndex: () => [`opensearch+${process.env.TEST_OPENSEARCH_URL}/bench-${crypto.randomUUID()}`],
      /** With these variables, a run's requests to S3 count in `bucketRequests`. */
      countedEnv: awsEnv(proxy.url),
      bucketRequests: () => proxy.requests.length,
    });
  } finally {
    await Promise.all(stops.map((stop) => stop()));
  }
}
