import { describe, onTestFinished } from "vitest";
import { openSink } from "../../../src/destinations/open.js";
import { openStore } from "../../../src/destinations/open-store.js";
import { testConnection } from "../../support/contracts/fixtures.js";
import { describeSinkContract } from "../../support/contracts/sink.js";
import { describeStoreContract } from "../../support/contracts/store.js";
import { freshIndex, openSearchUrl, startElasticFront } from "../../support/servers/opensearch.js";

describe.skipIf(!openSearchUrl).each(["opensearch", "elasticsearch"])("%s", (kind) => {
  async function place() {
    if (kind === "opensearch") return freshIndex();
    const front = await startElasticFront();
    onTestFinished(() => front.close());
    return freshIndex({ kind, via: front.url });
  }

  describeSinkContract(kind, async () => {
    const { location, documents } = await place();
    return { sink: await openSink(location, testConnection()), arrived: documents };
  });

  describeStoreContract(kind, async () => {
    const { location } = await place();
    return { open: () => openStore(location, testConnection()) };
  });
});
