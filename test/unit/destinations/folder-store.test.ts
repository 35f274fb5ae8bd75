import { existsSync } from "node:fs";
import * as fs from "node:fs/promises";
import { dirname, join } from "node:path";
import { afterEach, describe, expect, it, vi } from "vitest";
import { openStore } from "../../../src/destinations/open.js";
import { StateError } from "../../../src/errors.js";
import { freshFolder, testConnection } from "../../support/contracts/fixtures.js";
import { describeStoreContract } from "../../support/contracts/store.js";

vi.mock("node:fs/promises", async (original) => {
  const { link, open, readFile, ...rest } = await original();
  return { ...rest, link: vi.fn(link), open: vi.fn(open), readFile: vi.fn(readFile) };
});
afterEach(() => vi.resetAllMocks());

async function make() {
  const location = await freshFolder();
  const open = () => openStore(location, testConnection());
  return { open, store: await open(), root: location.path };
}

/** Holds the next call of `spy`, as if its process were paused there, while `meanwhile` runs. */
function pauseAt(spy, meanwhile) {
  spy.mockImplementationOnce(async (...args) => {
    await meanwhile();
    return spy(...args);
  });
}

describeStoreContract("folder", make);

describe("the folder store", () => {
  it("creates nothing by opening or reading", async () => {
    const { store, root } = await make();
    await store.get("a");
    expect(existsSync(dirname(root))).toBe(false);
  });

  it("keeps one private file for a key, and nothing once it is deleted", async () => {
    const { store, root } = await make();
    await store.put("a", "2", await store.put("a", "1", undefined));
    expect((await fs.readdir(root, { recursive: true })).sort()).toEqual([".tmp", "a", "a/2.json"]);
    expect((await fs.stat(join(root, "a/2.json"))).mode & 0o777).toBe(0o600);
    await store.delete("a");
    expect(await fs.readdir(root)).toEqual([".tmp"]);
  });

  it("refuses a paused writer that recreates a version which was cleaned up", async () => {
    const { store, root } = await make();
    const first = await store.put("a", "1", undefined);
    pauseAt(fs.link, async () => store.put("a", "3", await store.put("a", "2", first)));
    expect(await store.put("a", "stale", first)).toBeUndefined();
    const { text, version } = await store.get("a");
    expect(text).toBe("3");
    await store.put("a", "4", version);
    expect(await fs.readdir(join(root, "a"))).toEqual(["4.json"]);
  });

  it.each([
    ["cleaned up", false],
    ["recreated by a stale writer", true],
  ])("gives a paused reader the newest value when its version was %s", async (_, recreate) => {
    const { store } = await make();
    const first = await store.put("a", "1", undefined);
    pauseAt(fs.readFile, async () => {
      await store.put("a", "2", first);
      if (recreate) await store.put("a", "stale", undefined);
    });
    expect((await store.get("a")).text).toBe("2");
  });

  it("keeps the old value when the disk is full", async () => {
    const { store } = await make();
    const version = await store.put("a", "1", undefined);
    fs.open.mockRejectedValueOnce(Object.assign(new Error(), { code: "ENOSPC", syscall: "open" }));
    await expect(store.put("a", "2", version)).rejects.toThrow(/the disk is full/);
    expect(await store.get("a")).toEqual({ text: "1", version });
  });

  it("does not take a file in the way for an empty state", async () => {
    const { store, root } = await make();
    await fs.writeFile(dirname(root), "");
    await expect(store.check()).rejects.toBeInstanceOf(StateError);
    await expect(store.get("a")).rejects.toThrow(/a file stands where a folder belongs/);
  });

  it("refuses a key that leads out of its folder", async () => {
    const { store } = await make();
    await expect(store.delete("../events")).rejects.toThrow(/is no key/);
  });
});
