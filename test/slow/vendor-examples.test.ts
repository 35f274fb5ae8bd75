import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { describe, expect, it } from "vitest";
import { EVENT_TYPES } from "../../src/findings/event-types.js";
import { openFeed } from "../support/job/feed.js";

const file = process.env.BREACHPIPE_OPENAPI;
if (!file) console.warn("SKIPPED: set BREACHPIPE_OPENAPI to run the vendor's examples through the job.");

const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));
const validate = addFormats(new Ajv()).compile(
  readJson(new URL("../../schemas/document.schema.json", import.meta.url)),
);

describe.skipIf(!file)("the vendor's examples", () => {
  it.each(["mask", "hash", "keep"])("come out of the job as valid documents with --secrets %s", async (secrets) => {
    const { paths } = readJson(file);
    const example = (path) => paths[path].get.responses[200].content["application/json"].example;
    const { sandbox, place, complete } = await openFeed({ projects: 0, events: 0 });
    const projects = example("/v3/projects").items;
    for (const project of projects) sandbox.addProject(project);
    const details = Object.keys(paths)
      .filter((path) => /^\/v3\/events\/[\w-]+\/\{event-id\}$/.test(path))
      .map(example);
    const listed = example("/v3/projects/{project-id}/events").items;
    expect(details.map(({ type }) => type).sort()).toEqual(Object.keys(EVENT_TYPES).sort());

    // The examples share ids, and some types have no summary among them.
    const unlisted = details.filter(({ type }) => !listed.some((summary) => summary.type === type));
    const events = [...listed, ...unlisted.map(({ type }) => ({ ...listed[0], type }))].map((summary) => {
      const own = { id: randomUUID(), project_id: projects[0].id };
      const detail = { ...details.find(({ type }) => type === summary.type), ...own };
      return { summary: sandbox.addEvent({ summary: { ...summary, ...own }, detail }), detail };
    });

    const result = await complete(`backfill --secrets ${secrets}`, {
      BREACHPIPE_HASH_KEY: "a key for this test alone",
    });
    expect(result).toMatchObject({ delivered: events.length, failed: 0, projects });
    const documents = await place.documents();
    for (const { summary, detail } of events) {
      const document = documents.find(({ event }) => event.id === summary.id);
      expect(validate(document) ? [] : validate.errors, summary.type).toEqual([]);
      expect(document).toMatchObject({
        "@timestamp": summary.date_added,
        organization: { id: projects[0].id, name: projects[0].name },
        nordstellar: { type: summary.type, enriched: true },
      });
      expect(Object.keys(document.nordstellar.detail)).toEqual(Object.keys(detail));
    }
  });
});
