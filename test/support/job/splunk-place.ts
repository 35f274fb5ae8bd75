import { onTestFinished } from "vitest";
import { startSplunk } from "../splunk.js";

/** A simulated collector for the running test, as a place without a state. */
export async function splunkPlace(settings = {}) {
  const splunk = await startSplunk(settings);
  onTestFinished(() => splunk.close());
  return { ...splunk, url: splunk.sink, isArchive: true, documents: async () => splunk.events() };
}
