import { spawn } from "node:child_process";
import { once } from "node:events";
import { Writable } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { describe, expect, it, onTestFinished } from "vitest";
import { openStdoutSink } from "../../../src/destinations/stdout/index.js";
import { SinkError } from "../../../src/errors.js";
import { batchOf, entriesOf, signal } from "../../support/contracts/fixtures.js";
import { describeSinkContract } from "../../support/contracts/sink.js";

const location = { kind: "stdout", name: "-" };
const batch = batchOf("one", entriesOf(2));

describeSinkContract("stdout", () => {
  let text = "";
  const stream = new Writable({
    async write(chunk, _, done) {
      await setImmediate();
      text += chunk;
      done();
    },
  });
  const lines = () => text.split("\n").slice(0, -1);
  return { sink: openStdoutSink(location, stream), arrived: () => lines().map((line) => JSON.parse(line)) };
});

describe("the stdout sink", () => {
  it("waits for a slow reader", async () => {
    const waiting = [];
    const sink = openStdoutSink(location, new Writable({ write: (_chunk, _, done) => waiting.push(done) }));
    const written = sink.write(batch, signal);
    expect(await Promise.race([written, setImmediate("waiting")])).toBe("waiting");
    waiting[0]();
    expect(await written).toEqual([]);
  });

  it("stops waiting when it is told to", async () => {
    const stop = new AbortController();
    const written = openStdoutSink(location, new Writable({ write() {} })).write(batch, stop.signal);
    stop.abort(new Error("stop"));
    await expect(written).rejects.toBe(stop.signal.reason);
  });

  it("fails every write once the pipe is closed", async () => {
    const script = 'require("fs").closeSync(0); console.log("closed"); setInterval(() => {}, 1000)';
    const reader = spawn(process.execPath, ["-e", script]);
    onTestFinished(() => void reader.kill());
    await once(reader.stdout, "data");
    const sink = openStdoutSink(location, reader.stdin);
    await expect(sink.write(batch, signal)).rejects.toThrow(/Standard output was closed.*EPIPE/);
    await expect(sink.write(batch, signal)).rejects.toBeInstanceOf(SinkError);
  });
});
