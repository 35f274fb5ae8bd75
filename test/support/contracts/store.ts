import { describe, expect, it, onTestFinished } from "vitest";

const json = (value) => JSON.stringify({ value });

/**
 * `make` runs inside each test (so it can use `onTestFinished`) and gives `{ open }`. Each call of `open` gives
 * another store on the same new place. The suite closes the stores.
 */
export function describeStoreContract(name, make) {
  async function start({ check = true } = {}) {
    const place = await make();
    async function open() {
      const store = await place.open();
      onTestFinished(() => store.close());
      return store;
    }
    const store = await open();
    if (check) await store.check();
    return { store, open, many: (length) => Promise.all(Array.from({ length }, open)) };
  }

  describe(`store contract: ${name}`, () => {
    it("reads as empty before anything is prepared", async () => {
      const { store } = await start({ check: false });
      expect(await store.get("a/b")).toBeUndefined();
    });

    it("can be checked by several at once", async () => {
      const { store, many } = await start({ check: false });
      await Promise.all((await many(4)).map((each) => each.check()));
      expect(await store.put("key", json(1), undefined)).toBeDefined();
    });

    it("shows each put to another reader at once, with a new version", async () => {
      const { store, open } = await start();
      const reader = await open();
      const versions = [];
      for (let n = 0; n < 12; n++) {
        versions.push(await store.put("a/b", json(n), versions.at(-1)));
        expect(await reader.get("a/b")).toEqual({ text: json(n), version: versions.at(-1) });
      }
      expect(new Set(versions).size).toBe(12);
    });

    it("refuses to create a key twice, and refuses every stale version", async () => {
      const { store } = await start();
      const versions = [undefined];
      for (let n = 0; n < 4; n++) versions.push(await store.put("key", json(n), versions.at(-1)));
      const version = versions.pop();
      for (const stale of versions) expect(await store.put("key", json("stale"), stale)).toBeUndefined();
      expect(await store.get("key")).toEqual({ text: json(3), version });
    });

    it("refuses a version for a key that is missing or deleted", async () => {
      const { store } = await start();
      const version = await store.put("gone", json(1), undefined);
      await store.delete("gone");
      for (const key of ["gone", "never"]) {
        expect(await store.put(key, json(2), version)).toBeUndefined();
        expect(await store.get(key)).toBeUndefined();
      }
    });

    it("gives 20 racing writers one winner, on a new key and on an old one", async () => {
      const { store, many } = await start();
      const writers = await many(20);
      let version: string | undefined;
      for (let round = 0; round < 3; round++) {
        const results = await Promise.all(writers.map((writer, n) => writer.put("raced", json([round, n]), version)));
        expect(results.filter(Boolean)).toHaveLength(1);
        version = results.find(Boolean);
        expect(await store.get("raced")).toEqual({ text: json([round, results.indexOf(version)]), version });
      }
    });

    it("loses no update when writers read, change and put at once", async () => {
      const { store, many } = await start();
      async function add(writer, item) {
        for (;;) {
          const stored = await writer.get("set");
          const items = stored ? JSON.parse(stored.text).value : [];
          if (items.includes(item) || (await writer.put("set", json([...items, item]), stored?.version))) return;
        }
      }
      await Promise.all(
        (await many(4)).map(async (writer, n) => {
          for (let step = 0; step < 5; step++) await add(writer, n * 5 + step);
        }),
      );
      const { value } = JSON.parse((await store.get("set")).text);
      expect(value.sort((a, b) => a - b)).toEqual([...Array(20).keys()]);
    });

    it("keeps several megabytes of any text exactly", async () => {
      const { store } = await start();
      const text = `{ "": 1.0, ".a": ${JSON.stringify("ž密🔑\n\\ ".repeat(300_000))} }\n`;
      const version = await store.put("large", text, undefined);
      const stored = await store.get("large");
      expect(stored.version).toBe(version);
      expect(stored.text === text).toBe(true);
    });

    it("keeps every other key's value when it deletes or purges one", async () => {
      const { store } = await start();
      const keys = ["a/1", "a/10", "a/b/1", "a-b/1", "ab"];
      for (const key of keys) await store.put(key, json(key), await store.put(key, json(1), undefined));
      await store.delete("a/1");
      await store.delete("a/missing");
      await store.checkRemoval?.();
      for (const target of ["ab", "a/"]) await store.purge?.(target);
      const texts = await Promise.all(keys.map(async (key) => (await store.get(key))?.text));
      expect(texts).toEqual([undefined, ...keys.slice(1).map(json)]);
    });

    it("lists the keys directly under a prefix, and not deleted ones", async () => {
      const { store } = await start();
      for (const key of ["a/1", "a/2", "a/3", "a/b/1", "a-b/1", "ab"]) {
        await store.put(key, json(2), await store.put(key, json(1), undefined));
      }
      await store.delete("a/2");
      expect((await store.list("a/")).sort()).toEqual(["a/1", "a/3"]);
      expect(await store.list("none/")).toEqual([]);
    });
  });
}
