import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { toEntry } from "../../../src/destinations/entry.js";
import { systemRuntime } from "../../../src/runtime.js";

export const PROJECT = "7d1c0a52-3f4b-4c6d-8e9f-0a1b2c3d4e5f";
export const signal = new AbortController().signal;

export function testConnection(overrides = {}) {
  return { ...systemRuntime, network: {}, retries: 3, requestTimeoutMs: 30_000, ...overrides };
}

/** The smallest document that every sink takes, for event number `n`. */
export function entryOf(n, { revision = 1, message = `Finding ${n}`, detail = {}, project = PROJECT } = {}) {
  return toEntry({
    "@timestamp": new Date(Date.UTC(2025, 2, 1) + n * 1000).toISOString(),
    event: { id: `00000000-0000-4000-8000-${String(n).padStart(12, "0")}` },
    message,
    organization: { id: project },
    nordstellar: {
      revision,
      observed_at: new Date(Date.UTC(2025, 3, revision)).toISOString(),
      fingerprint: `fingerprint-${n}-${revision}`,
      detail,
    },
  });
}

export function entriesOf(count, first = 0) {
  return Array.from({ length: count }, (_, index) => entryOf(first + index));
}

export function batchOf(name, entries, month = "2025-03") {
  return { key: `project=${PROJECT}/month=${month}/${name}`, entries };
}

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

/** A folder location that does not exist yet, and is removed after the test. */
export async function freshFolder() {
  const parent = await mkdtemp(join(tmpdir(), "breachpipe-test-"));
  onTestFinished(() => rm(parent, { recursive: true, force: true }));
  const path = join(parent, "new", "feed");
  return { kind: "folder", name: path, path };
}
