import { SinkError } from "../errors.js";
import { isObject } from "../json.js";
import type { Entry, Stamp } from "./sink.js";

export class DamagedObjectError extends SinkError {
  constructor(where: string) {
    super(`${where} is damaged or was not written by breachpipe. Restore it, or move it away and run verify --repair.`);
  }
}

/** Undefined for anything that is not one of our documents. */
export function stampOf(document: unknown): Stamp | undefined {
  if (!isObject(document) || !isObject(document.event) || !isObject(document.nordstellar)) return undefined;
  const { id } = document.event;
  const { revision, fingerprint } = document.nordstellar;
  const timestamp = Date.parse(String(document["@timestamp"]));
  const observedAt = Date.parse(String(document.nordstellar.observed_at));
  if (typeof id !== "string" || typeof revision !== "number" || typeof fingerprint !== "string") return undefined;
  return Number.isNaN(timestamp + observedAt) ? undefined : { id, revision, fingerprint, timestamp, observedAt };
}

export function toEntry(document: object): Entry {
  const stamp = stampOf(document);
  if (!stamp) throw new TypeError("A document lacks its identifying fields");
  return Object.assign(stamp, { json: JSON.stringify(document) });
}
