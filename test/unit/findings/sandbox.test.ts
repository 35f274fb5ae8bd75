import { expect, it } from "vitest";
import { EVENT_TYPE_NAMES } from "../../../src/findings/event-types.js";
import { looksLikeDetail } from "../../../src/findings/normalizer.js";
import { EventStore } from "../../../src/sandbox/events/store.js";
import { finding, MARKER, NOW, normalizer } from "./records.js";

const store = new EventStore(3, { marker: MARKER }, {}, () => NOW);

it.each(EVENT_TYPE_NAMES)("knows every field of the sandbox's %s, and lets no marker through", (type) => {
  for (let count = 0; count < 40; count++) {
    const summary = store.addEvent({ type });
    const sent = finding(summary, store.detail(store.find(summary.id), true));
    expect(JSON.stringify(sent.summary)).not.toContain(MARKER);
    expect(looksLikeDetail(type, sent.detail)).toBe(true);
    for (const secrets of ["mask", "hash"]) {
      const document = normalizer({ secrets }).normalize(sent);
      expect(document.nordstellar).toMatchObject({ type, enriched: true });
      expect(document.nordstellar.unknown_fields).toBeUndefined();
      expect(JSON.stringify(document).match(new RegExp(`.{0,80}${MARKER}`, "i"))?.[0]).toBeUndefined();
    }
  }
});
