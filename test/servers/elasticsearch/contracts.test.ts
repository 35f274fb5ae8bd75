import { describe, onTestFinished } from "vitest";
import { openSink, openStore } from "../../../src/destinations/open.js";
import { testConnection } from "../../support/contracts/fixtures.js";
import { describeIndexContract } from "../../support/contracts/sink.js";
import { describeStoreContract } from "../../support/contracts/store.js";
import { freshIndex, openSearchUrl, startElasticFront } from "../../support/servers/opensearch.js";

describe.skipIf(!openSearchUrl).each(["opensearch", "elasticsearch"])("%s", (kind) => {
  async function place() {
    if (kind === "opensearch") return freshIndex();
    const front = await startElasticFront();
    onTestFinished(() => front.close());
    return freshIndex({ kind, via: front.url });
  }

  describeIndexContract(kind, async () => {
    const { location, documents } = await place();
    return { sink: await openSink(location, testConnection()), arrived: documents };
  });

  describeStoreContract(kind, async () => {
    const { location } = await place();
    return { open: () => openStore(location, testConnection()) };
  });
});
