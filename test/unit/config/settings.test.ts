import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { gzipSync } from "node:zlib";
import { Ajv } from "ajv";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { OPTIONS, readSettings, SECRET_NAMES, VARIABLE_NAMES } from "../../../src/cli/options.js";
import { readSecret } from "../../../src/config/credentials.js";
import { readConfigFile } from "../../../src/config/file.js";
import { readNetwork } from "../../../src/config/network.js";
import { nearMisses, rangeOf, readVariables } from "../../../src/config/settings.js";
import { MAX_TEXT_FILE_BYTES, readTextFile } from "../../../src/config/text-file.js";
import { tempFolder } from "../../support/cli.js";

function file(content: string | Buffer) {
  const path = join(tempFolder(), "file");
  writeFileSync(path, content);
  return path;
}
const fromFile = (content: string | Buffer, command = "backfill") =>
  readSettings(command, [readConfigFile(OPTIONS, SECRET_NAMES, file(content))]);
const fromEnv = (env: Record<string, string>, command = "backfill") =>
  readSettings(command, [readVariables(OPTIONS, env)]);

const SAVED_AS = {
  "UTF-8 with a BOM": (text: string) => Buffer.from(`\uFEFF${text}`),
  CRLF: (text: string) => Buffer.from(text.replaceAll("\n", "\r\n")),
  "UTF-16": (text: string) => Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le"),
  "UTF-16 without a BOM": (text: string) => Buffer.from(text, "utf16le"),
  "big-endian UTF-16": (text: string) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16(),
  "big-endian UTF-16 without a BOM": (text: string) => Buffer.from(text, "utf16le").swap16(),
};

test("the job's defaults, which the library reads from the same rows", () => {
  expect(readSettings("sync", [])).toMatchObject({
    lookback: 3 * 86_400_000,
    pageSize: 100,
    maxWindow: Number.POSITIVE_INFINITY,
    batchSize: 5000,
    maxFailed: 100,
    leaseTtl: 60_000,
  });
});

describe("variables", () => {
  test("are parsed like flags, with commas between values", () => {
    const settings = fromEnv({
      BREACHPIPE_TYPE: "combo-lists, DATA_BREACH,",
      BREACHPIPE_RETENTION: "none",
      BREACHPIPE_MIN_RISK: "High",
      BREACHPIPE_DRY_RUN: "1",
      BREACHPIPE_SHARD: "3/4",
      BREACHPIPE_RATE_LIMIT: "600/m",
      BREACHPIPE_QUOTA_RESERVE: "2.5%",
      BREACHPIPE_CONCURRENCY: " ",
    });
    expect(settings).toMatchObject({
      type: ["COMBO_LIST", "DATA_BREACH"],
      retention: Number.POSITIVE_INFINITY,
      minRisk: "HIGH",
      dryRun: true,
      shard: { index: 3, count: 4 },
      rateLimit: { requests: 600, perMs: 60_000 },
      quotaReserve: { share: 0.025 },
      concurrency: 8,
    });
  });

  test.each([
    ["SHARD", "4/4"],
    ["SHARD", "0/0"],
    ["CONCURRENCY", "0"],
    ["BATCH_SIZE", "1.000"],
    ["RETRIES", "0x10"],
    ["RATE_LIMIT", "0/s"],
    ["QUOTA_RESERVE", "100%"],
    ["QUOTA_RESERVE", "0.1"],
    ["REQUEST_TIMEOUT", "30"],
    ["MAX_RUNTIME", "0"],
    ["DRY_RUN", "maybe"],
    ["TYPE", ","],
  ])("%s=%s is refused by name", (name, text) => {
    expect(() => fromEnv({ [`BREACHPIPE_${name}`]: text })).toThrow(`BREACHPIPE_${name}`);
  });

  test("of another command are not even parsed", () => {
    expect(fromEnv({ BREACHPIPE_SHARD: "nonsense" }, "sync").shard).toBeUndefined();
  });

  test("only a near miss gets a warning", () => {
    const warnings = nearMisses(VARIABLE_NAMES, {
      BREACHPIPE_PORT: "tcp://192.0.2.1:80",
      BREACHPIPE_PORT_80_TCP_ADDR: "192.0.2.1",
      BREACHPIPE_SERVICE_HOST: "192.0.2.1",
      BREACHPIPE_OPENAPI: "x",
      BREACHPIPE_TOKEN_FILE: "x",
      BREACHPIPE_TOKNE: "hunter2",
      BREACHPIPE_BASEURL: "x",
    });
    expect(warnings).toEqual([
      "BREACHPIPE_TOKNE is not known, and is ignored. Did you mean BREACHPIPE_TOKEN?",
      "BREACHPIPE_BASEURL is not known, and is ignored. Did you mean BREACHPIPE_BASE_URL?",
    ]);
  });

  test("a range must not be empty", () => {
    const range = (from: string, to: string) => () =>
      rangeOf(fromEnv({ BREACHPIPE_FROM: from, BREACHPIPE_TO: to }), 1e12);
    expect(range("2d", "1d")()).toEqual({ from: 1e12 - 172_800_000, to: 1e12 - 86_400_000 });
    expect(range("now", "now")).toThrow(/must be before --to/);
    expect(range("2999-01-01", "")).toThrow(/must be before now/);
  });
});

describe("the file", () => {
  test.each(Object.entries(SAVED_AS))("reads as %s", (_, save) => {
    expect(fromFile(save("project: Müller\nretries: 2\n"))).toMatchObject({ project: ["Müller"], retries: 2 });
  });

  test("a code page may be in a comment, but in a value or a secret it is refused", () => {
    const latin1 = (text) => Buffer.from(text, "latin1");
    expect(fromFile(latin1("# Prüfung\nretries: 2\n")).retries).toBe(2);
    expect(() => fromFile(latin1("retries: 2\nproject: Müller\n"))).toThrow(/line 2\) is not UTF-8.*iconv/);
    expect(() => readSecret({ BREACHPIPE_HASH_KEY_FILE: file(latin1("clé")) }, "hashKey")).toThrow(/is not UTF-8/);
  });

  test("values mean what was typed, under any spelling of the key", () => {
    const settings = fromFile(
      "from: 2025-03-04 10:30:00\nbatch_size: 10_000\npageSize: '50'\ndry-run: yes\nproject: [007, no, 'a, b']\nto:\nstate: ~\n",
    );
    expect(settings).toMatchObject({ batchSize: 10_000, pageSize: 50, dryRun: true, project: ["007", "no", "a, b"] });
    expect([settings.from?.at(0), settings.to, settings.state]).toEqual([
      Date.UTC(2025, 2, 4, 10, 30),
      undefined,
      undefined,
    ]);
  });

  test("what a web page or an editor adds is passed over", () => {
    expect(fromFile("```yaml\nproject:\u00a0Acme\u00a0Ltd\n```\n").project).toEqual(["Acme Ltd"]);
    expect(fromFile('// Nightly\n{\n  // Fewer\n  "retries": 1,\n}').retries).toBe(1);
  });

  test("JSON, and a file of comments alone, are read", () => {
    expect(fromFile('{\n\t"$schema": "x",\n\t"retries":1,"state": null,"json":true\n}')).toMatchObject({
      retries: 1,
      json: true,
    });
    expect(fromFile("# nothing\n").retries).toBe(5);
  });

  test.each([
    ["retries: 1\nlookbak: hunter2", /line 2: unknown key "lookbak". Did you mean lookback\?/],
    ["api_key: hunter2", /BREACHPIPE_API_KEY/],
    ["token-file: hunter2", /BREACHPIPE_TOKEN_FILE/],
    ['retries: 1\nproject: "hunter2', /line 2: not valid YAML.*closing quote/],
    ["sink:\n\t- hunter2", /line 2.*spaces, not tabs/],
    ['sink: "C:\\data\\hunter2"', /single quotes/],
    ['sink: "C:\\temp"', /double each backslash/],
    ["sink: -", /quotes around/],
    ["sink:\n  - -", /quotes around/],
    ["sink: a\nSink: b", /line 2\) is set twice/],
    ["retries: [1, 2]", /takes one value/],
    ["sink: {password: hunter2}", /a list of values/],
    ["route: {hunter2: acme}", /as in \[ID=NAME, ID=NAME\]/],
    ["sink: *hunter2", /line 1/],
    ["hunter2", /not a set of options/],
    ["https://u:hunter2@host: 1", /unknown key\./],
    ["retries: 1\n---\nretries: 2", /one document/],
    [`sink: ${"[".repeat(10_000)}`, /not valid YAML/],
  ])("refuses bad file %# with a remedy and no content", (content, message) => {
    expect(() => fromFile(content)).toThrow(message);
    expect(() => fromFile(content)).not.toThrow(/hunter2/);
  });

  test("the manual's example is valid for the program and for the schema", () => {
    const example = /```yaml\n(.*?)```/s.exec(readFileSync("docs/configuration.md", "utf8"))?.[1] ?? "";
    const valid = new Ajv().compile(JSON.parse(readFileSync("schemas/config.schema.json", "utf8")));
    expect(fromFile(example).sink).toHaveLength(2);
    expect([valid(parse(example)), valid({ lookbak: "3d" }), valid({ concurrency: 0 })]).toEqual([true, false, false]);
  });

  test("one that is missing, a folder, binary or too large is refused", () => {
    expect(() => readTextFile(join(tempFolder(), "none"), "It")).toThrow("It does not exist");
    expect(() => readTextFile(file(gzipSync("retries: 1")), "It")).toThrow("It is compressed");
    expect(() => readTextFile(tempFolder(), "It")).toThrow("It is a folder");
    expect(() => readTextFile(file("PK\x03\x04\0\0"), "It")).toThrow("It is not a text file");
    expect(() => readTextFile(file("x".repeat(MAX_TEXT_FILE_BYTES + 1)), "It")).toThrow("larger than 1 MiB");
  });
});

describe("secrets", () => {
  test("a file is trimmed, and read again on demand", () => {
    const path = file(SAVED_AS["UTF-16"]("one\n"));
    const secret = readSecret({ BREACHPIPE_TOKEN_FILE: path, BREACHPIPE_TOKEN: "" }, "token");
    expect(secret?.value()).toBe("one");
    writeFileSync(path, "");
    secret?.reload();
    expect(secret?.value()).toBe("one");
    writeFileSync(path, "two\n");
    expect(secret?.value()).toBe("one");
    secret?.reload();
    expect([secret?.value(), JSON.stringify(secret)]).toEqual(["two", "{}"]);
  });

  test.each([
    [{ BREACHPIPE_TOKEN: "hunter2", BREACHPIPE_TOKEN_FILE: "x" }, /Unset one/],
    [{ BREACHPIPE_TOKEN_FILE: "hunter2" }, /BREACHPIPE_TOKEN_FILE does not exist/],
    [{ BREACHPIPE_TOKEN: "hunter2\nmore" }, /on one line/],
  ])("%j is refused unechoed", (env, message) => {
    expect(() => readSecret(env, "token")).toThrow(message);
    expect(() => readSecret(env, "token")).not.toThrow(/hunter2/);
  });
});

describe("the network", () => {
  const pem = `${rootCertificates[0]}\n`;

  test("a CA file gives its certificates however it was saved", () => {
    const clean = readNetwork({}, { caFile: file(pem + pem) }).extraCa;
    expect(clean?.match(/BEGIN CERTIFICATE/g)).toHaveLength(2);
    expect(readNetwork({}, { caFile: file(SAVED_AS["UTF-16"](`# Root\n${pem}\n${pem}`)) }).extraCa).toBe(clean);
  });

  test("a CA file without a whole certificate is refused", () => {
    expect(() => readNetwork({}, { caFile: file("text") })).toThrow(/no PEM certificate/);
    expect(() => readNetwork({}, { caFile: file(pem + pem.slice(0, 200)) })).toThrow(/damaged at certificate 2/);
  });

  test("proxies come from either case, and a bad one is not echoed", () => {
    const network = readNetwork({ https_proxy: "127.0.0.1:3128", NO_PROXY: "localhost" }, {});
    expect(network).toEqual({ httpsProxy: "http://127.0.0.1:3128", noProxy: "localhost" });
    expect(() => readNetwork({ HTTPS_PROXY: "http://u:1/hunter2@localhost" }, {})).toThrow(/^HTTPS_PROXY(?!.*hunter2)/);
  });
});
