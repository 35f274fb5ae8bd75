import { describe, expect, it, onTestFinished } from "vitest";
import { daysAgo, expectHolds, openFeed } from "../../support/job/feed.js";
import { testInterruptions } from "../../support/job/interruptions.js";
import { testOperations } from "../../support/job/operations.js";
import { testSecrets } from "../../support/job/secrets.js";
import { indexPlace } from "../../support/job/server-places.js";
import { openSearchUrl, startElasticFront } from "../../support/servers/opensearch.js";

describe.skipIf(!openSearchUrl)("with the documents and the state in OpenSearch", () => {
  testInterruptions(indexPlace);
  testOperations(indexPlace);
  testSecrets(indexPlace);

  it("needs only an elasticsearch+ sink, when the server speaks as Elasticsearch", async () => {
    const front = await startElasticFront();
    onTestFinished(() => front.close());
    const { sandbox, place, complete } = await openFeed({}, () =>
      indexPlace({ kind: "elasticsearch", via: front.url }),
    );
    for (const delivered of [120, 0]) expect(await complete("sync")).toMatchObject({ delivered });
    await expectHolds(place, sandbox.summaries());
  });

  it("passes verify after a changed event has moved to another project", async () => {
    const { sandbox, place, complete } = await openFeed({ events: 0 }, indexPlace);
    const { id, type, date_added: date } = sandbox.addEvent({ date: daysAgo(1) });
    await complete("sync");
    sandbox.changeEvent(id, { is_resolved: true });
    await complete("sync");
    sandbox.removeEvent(id);
    sandbox.addEvent({ id, type, date, project: sandbox.projects[1].id });
    await complete("sync");
    await expectHolds(place, sandbox.summaries());
    expect(await complete("verify")).toMatchObject({ differences: [] });
  });
});
