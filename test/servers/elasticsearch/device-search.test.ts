import { describe, expect, it } from "vitest";
import { toEntry } from "../../../src/destinations/entry.js";
import { openSink } from "../../../src/destinations/open.js";
import { indexTemplate } from "../../../src/findings/index-template.js";
import { batchOf, signal, testConnection } from "../../support/contracts/fixtures.js";
import { freshIndex, openSearchUrl, rest } from "../../support/servers/opensearch.js";
import { documentOf } from "../../unit/findings/records.js";

/** Writes an infected device to the index, and gives a function that counts the matches of a term. */
async function load(place) {
  const sink = await openSink(place.location, testConnection());
  const document = documentOf("MALWARE_INFECTION", { detail: { device_info: { system_name: "KIM-LAPTOP" } } });
  await sink.check(signal);
  expect(await sink.write(batchOf("a", [toEntry(document)]), signal).finally(() => sink.close())).toEqual([]);
  return async (field, value) => (await place.documents({ term: { [field]: value } })).length;
}

describe.skipIf(!openSearchUrl)("a device", () => {
  it("is found in any case in a new index", async () => {
    const count = await load(freshIndex());
    for (const field of ["host.hostname", "related.hosts"]) {
      for (const name of ["kim-laptop", "KIM-LAPTOP", "Kim-Laptop"]) expect(await count(field, name)).toBe(1);
    }
    expect(await count("related.hosts", "lee-laptop")).toBe(0);
    expect(await count("nordstellar.malware.logins.site", "sso.acme.example")).toBe(1);
  });

  it("is found in lower case, and as before, in an index of version 1.0", async () => {
    const place = freshIndex();
    const { mappings } = JSON.parse(JSON.stringify(indexTemplate(place.index).template), (key, value) =>
      key === "normalizer" || key === "logins" ? undefined : value,
    );
    await rest("PUT", `/${place.index}`, { mappings });
    const count = await load(place);
    expect(await count("related.hosts", "kim-laptop")).toBe(1);
    expect(await count("related.hosts", "KIM-LAPTOP")).toBe(1);
    expect(await count("host.hostname", "KIM-LAPTOP")).toBe(1);
  });
});
