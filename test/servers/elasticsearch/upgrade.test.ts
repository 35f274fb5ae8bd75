import { readFileSync } from "node:fs";
import { describe, expect, it, vi } from "vitest";
import { silentLog } from "../../../src/runtime.js";
import { entryOf, signal } from "../../support/contracts/fixtures.js";
import { openSearchUrl, rest } from "../../support/servers/opensearch.js";
import { refuse, start } from "./helpers.js";

const RELEASED = JSON.parse(readFileSync(new URL("../../fixtures/index-template-1.0.json", import.meta.url), "utf8"));
const BY_NEW_FIELD = { term: { "nordstellar.malware.logins.user": "kim" } };
const isPut = ({ method }) => method === "PUT";

function withLogin(entry) {
  const document = JSON.parse(entry.json);
  document.nordstellar.malware = { logins: [{ site: "vpn.example.com", user: "kim" }] };
  return { ...entry, json: JSON.stringify(document) };
}

/** An index and a template as release 1.0 made them, and as an administrator then edited the template. */
async function releasedIndex() {
  const warn = vi.fn();
  const place = await start({ log: { ...silentLog, warn } });
  const template = structuredClone({ ...RELEASED, index_patterns: [place.index], priority: 777 });
  template.template.settings = { number_of_replicas: 0 };
  template.template.mappings.properties.theirs = { type: "long" };
  await rest("PUT", `/_index_template/breachpipe-${place.index}`, template);
  await rest("PUT", `/${place.index}`);
  return { ...place, warn };
}

describe.skipIf(!openSearchUrl)("an index of release 1.0", () => {
  it("takes the new fields once, and so does its template, which keeps its edits", async () => {
    const { sink, write, documents, index, proxy, warn } = await releasedIndex();
    await sink.check(signal);
    await write([withLogin(entryOf(1)), entryOf(2)]);
    expect(await documents(BY_NEW_FIELD)).toHaveLength(1);
    expect(warn).not.toHaveBeenCalled();

    const [{ index_template: stored }] = (await rest("GET", `/_index_template/breachpipe-${index}`)).index_templates;
    expect(stored).toMatchObject({ priority: 777, template: { settings: { index: { number_of_replicas: "0" } } } });
    const { properties } = (await rest("GET", `/${index}/_mapping`))[index].mappings;
    expect(stored.template.mappings.properties).toMatchObject({ theirs: { type: "long" }, host: properties.host });
    expect(stored.template.mappings.properties.nordstellar.properties).toHaveProperty("login_hashes");

    await sink.check(signal);
    expect(proxy.requests.filter(isPut)).toHaveLength(2);
  });

  it("without the right, takes documents all the same, and warns with a call that works", async () => {
    const { sink, write, documents, index, proxy, warn } = await releasedIndex();
    proxy.intercept((request) => (isPut(request) ? refuse(403, "security_exception") : undefined));
    await sink.check(signal);
    expect(await write([withLogin(entryOf(1))])).toEqual([]);
    expect(await documents(BY_NEW_FIELD)).toEqual([]);

    expect(warn).toHaveBeenCalledOnce();
    const [, path, body] = /PUT (\S+) (.+)$/.exec(warn.mock.calls[0][1]);
    await rest("PUT", path, JSON.parse(body));
    await rest("POST", `/${index}/_update_by_query`);
    expect(await documents(BY_NEW_FIELD)).toHaveLength(1);
    await sink.check(signal);
    expect(warn).toHaveBeenCalledOnce();

    // The update raised the document's version, which must not make a redaction pass for an older write.
    expect(await write([entryOf(1, { message: "[ERASED]" })])).toEqual([]);
    expect(await documents()).toMatchObject([{ message: "[ERASED]" }]);
  });
});
