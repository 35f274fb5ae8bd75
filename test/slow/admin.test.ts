import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { startCli, tempFolder } from "../support/cli.js";
import { sent } from "../support/requests.js";
import { testSandbox } from "../support/sandbox.js";

const USER = "GET /v3/data/user";
const TOKENS = "/v3/data/auth/token";
const LOGIN = { BREACHPIPE_WEBHOOK_USER: "hook", BREACHPIPE_WEBHOOK_PASSWORD: "hunter2" };

async function setup() {
  const sandbox = await testSandbox({ events: 0, logRequests: true });
  const cwd = tempFolder();
  const start = (line, env = {}, input?) =>
    startCli(line.split(" "), { cwd, input, env: { ...sandbox.adminEnv, ...env } });
  return { sandbox, cwd, start, run: (...args: Parameters<typeof start>) => start(...args).done };
}

describe("tokens", () => {
  test("create prints the secret, which then works as an API key", async () => {
    const { sandbox, run } = await setup();
    const named = await run("tokens create siem");
    expect([named.code, named.stdout]).toEqual([0, `${sandbox.apiKeys.get("siem")}\n`]);
    expect(named.stderr).not.toContain(named.stdout.trim());
    const { result } = await run("tokens create --json");
    expect(result).toEqual({ id: expect.any(String), token: sandbox.apiKeys.get(result.id) });
    expect(sent(sandbox)).toEqual([`POST ${TOKENS} {"id":"siem"}`, `POST ${TOKENS} {}`]);
    expect(sandbox.requests[0].headers.authorization).toBe(
      `Basic ${btoa(`${sandbox.adminUser}:${sandbox.adminPassword}`)}`,
    );
    expect(await run("projects list", { BREACHPIPE_API_KEY: named.stdout })).toMatchObject({ code: 0 });
  });

  test("create is not sent again after a lost reply", async () => {
    const { sandbox, run } = await setup();
    sandbox.beforeRequest(() => "lose-reply");
    const { code, stderr } = await run("tokens create");
    expect([code, stderr, sent(sandbox)]).toEqual([1, expect.stringContaining("tokens list"), [`POST ${TOKENS} {}`]]);
  });

  test("list and get show no secret without --reveal", async () => {
    const { sandbox, run } = await setup();
    expect((await run("tokens list")).stdout).toBe("ID\ndefault\n");
    expect((await run("tokens list --json")).lines).toEqual([{ id: "default" }]);
    const hidden = await run("tokens get default --json --log-level debug");
    expect(hidden.result).toEqual({ id: "default", token: "[REDACTED]" });
    expect(hidden.stderr).not.toContain(sandbox.apiKey);
    expect((await run("tokens get default --reveal")).stdout).toBe(`${sandbox.apiKey}\n`);
    expect(sent(sandbox)).toEqual([USER, USER, `GET ${TOKENS}/default`, `GET ${TOKENS}/default`]);
    expect(await run("tokens get other")).toMatchObject({ code: 1, stderr: expect.stringContaining("No such token") });
  });

  test.each([
    ["y\n", 0],
    [" YES\r\n", 0],
    ["n\n", 1],
    ["\n", 1],
    ["", 1],
  ])("delete asks at a terminal, and for the answer %j exits %d", async (answer, code) => {
    const { sandbox, run } = await setup();
    const preload = join(sandbox.dir, "terminal.cjs");
    fs.writeFileSync(preload, "process.stdin.isTTY = true;");
    const result = await run("tokens delete default", { NODE_OPTIONS: `--require "${preload}"` }, answer);
    expect([result.code, result.stderr]).toEqual([
      code,
      expect.stringMatching(/^Delete the token default\?.*\[y\/N\]/),
    ]);
    expect(sent(sandbox)).toEqual(code === 0 ? [`DELETE ${TOKENS}/default`] : []);
  });

  test("delete --yes does not ask, and does not print the secret of the reply", async () => {
    const { sandbox, run } = await setup();
    const result = await run("tokens delete default --yes --json");
    expect(result).toMatchObject({ code: 0, stdout: '{"id":"default","deleted":true}\n', stderr: "" });
    expect([sent(sandbox), sandbox.apiKeys.size]).toEqual([[`DELETE ${TOKENS}/default`], 0]);
  });
});

describe("tokens rotate", () => {
  const [CREATE, CONFIRM, DELETE] = [`POST ${TOKENS} {"id":"next"}`, `GET ${TOKENS}/next`, `DELETE ${TOKENS}/default`];
  const STEPS = [USER, CREATE, CONFIRM, DELETE];
  const ROTATE = "tokens rotate default --write key --new-id next --retries 1";

  /** The file starts with the old token. `holder` is the id of the working token that it holds, if any. */
  async function rotation() {
    const context = await setup();
    const { sandbox, cwd } = context;
    const path = join(cwd, "key");
    fs.writeFileSync(path, `${sandbox.apiKey}\n`, { mode: 0o644 });
    const holder = () =>
      [...sandbox.apiKeys].find(([, secret]) => `${secret}\n` === fs.readFileSync(path, "utf8"))?.[0];
    const at = (step, act) => sandbox.beforeRequest(() => (sent(sandbox).at(-1) === step ? act() : undefined));
    return { ...context, path, holder, at, tokens: () => [...sandbox.apiKeys.keys()] };
  }

  test("creates, writes, confirms and deletes, in that order", async () => {
    const { sandbox, cwd, run, path, holder, tokens } = await rotation();
    const { ino } = fs.statSync(path);
    const held = [];
    sandbox.beforeRequest(() => void held.push(holder()));
    const { code, result, stdout, stderr } = await run(`${ROTATE} --json --log-level debug`);
    expect([code, result]).toEqual([0, { id: "next", file: "key", old_id: "default", old_deleted: true }]);
    expect([sent(sandbox), held, tokens()]).toEqual([STEPS, ["default", "default", "next", "next"], ["next"]]);
    expect([fs.statSync(path).mode & 0o777, fs.readdirSync(cwd)]).toEqual([0o600, ["key"]]);
    expect(fs.statSync(path).ino).not.toBe(ino);
    expect(stdout + stderr).not.toMatch(/[\da-f]{64}/);
  });

  test("--keep-old keeps it, the new id is the old one and the time, and a link is followed", async () => {
    const { sandbox, cwd, run, holder, tokens } = await rotation();
    sandbox.apiKeys.set("siem20200101T000000Z", "old");
    fs.symlinkSync("key", join(cwd, "link"));
    const { stdout } = await run("tokens rotate siem20200101T000000Z --write link --keep-old");
    expect(holder()).toMatch(/^siem\d{8}T\d{6}Z$/);
    expect(tokens()).toEqual(["default", "siem20200101T000000Z", holder()]);
    expect(sent(sandbox)).toEqual([USER, `POST ${TOKENS} {"id":"${holder()}"}`, `GET ${TOKENS}/${holder()}`]);
    expect(stdout).toContain("breachpipe tokens delete siem20200101T000000Z");
  });

  test("a job that reads the file goes on through a rotation", async () => {
    const { sandbox, run, path } = await rotation();
    sandbox.addEvent({ date: Date.now() - 3_600_000 });
    let rotated: Promise<unknown> | undefined;
    sandbox.beforeRequest(async ({ kind }) => {
      if (kind !== "detail") return;
      rotated ??= run(ROTATE);
      await rotated;
    });
    const job = await run("sync --sink out --json", { BREACHPIPE_API_KEY_FILE: path });
    expect(job).toMatchObject({ code: 0, result: { delivered: 1 } });
    const keys = sandbox.requests.filter(({ kind }) => kind === "detail").map(({ headers }) => headers["x-api-key"]);
    expect(keys).toEqual([sandbox.apiKey, sandbox.apiKeys.get("next")]);
  });

  test.runIf(process.getuid?.() === 0)("run by root, leaves the file to its owner", async () => {
    const { run, path, holder } = await rotation();
    fs.chownSync(path, 1234, 1234);
    await run(ROTATE);
    expect([holder(), fs.statSync(path).uid]).toEqual(["next", 1234]);
  });

  const other = { status: 200, body: { id: "next", token: "another" } };
  test.each([
    ["looking", USER, { status: 500 }, 1, [USER, USER], "default", /Nothing was changed/],
    ["creating is refused", CREATE, { status: 400 }, 1, [USER, CREATE], "default", /default is untouched/],
    ["creating is unanswered", CREATE, "reset", 1, [USER, CREATE, CONFIRM], "default", /default is untouched/],
    ["creating gives no token", CREATE, { status: 200, body: {} }, 1, [USER, CREATE, CONFIRM], "default", /no token/],
    ["creating gives a dead token", CREATE, other, 1, [USER, CREATE, CONFIRM], "default", /as it was/],
    ["creating loses its reply", CREATE, "lose-reply", 0, [USER, CREATE, CONFIRM, CONFIRM, DELETE], "next", /^$/],
    ["confirming", CONFIRM, { status: 503 }, 1, [USER, CREATE, CONFIRM, CONFIRM], "default", /tokens delete next/],
    ["confirming is refused", CONFIRM, { status: 401 }, 2, [USER, CREATE, CONFIRM], "default", /as it was/],
    ["confirming shows another", CONFIRM, other, 1, [USER, CREATE, CONFIRM], "default", /not the one in the file/],
    [
      "deleting",
      DELETE,
      { status: 500 },
      1,
      [...STEPS, DELETE, USER],
      "next",
      /left is: breachpipe tokens delete default/,
    ],
    ["deleting loses its reply", DELETE, "lose-reply", 0, [...STEPS, DELETE, USER], "next", /^$/],
  ])("a fault (%s) leaves a working token in the file", async (_, step, fault, code, requests, held, message) => {
    const { sandbox, cwd, run, holder, at, tokens } = await rotation();
    at(step, () => fault);
    const result = await run(ROTATE);
    expect([result.code, sent(sandbox), holder()]).toEqual([code, requests, held]);
    expect([tokens().includes("default"), fs.readdirSync(cwd)]).toEqual([code !== 0, ["key"]]);
    expect(result.stderr).toMatch(message);
    expect(result.stdout + result.stderr).not.toMatch(/[\da-f]{64}/);
  });

  test("a write that fails leaves the old token, and names the new one", async () => {
    const { sandbox, cwd, run, path, at, tokens } = await rotation();
    at(CREATE, () => {
      fs.rmSync(path);
      fs.mkdirSync(path);
    });
    const { code, stderr } = await run(ROTATE);
    expect([code, sent(sandbox), tokens(), fs.readdirSync(cwd)]).toEqual([
      1,
      [USER, CREATE],
      ["default", "next"],
      ["key"],
    ]);
    expect(stderr).toMatch(/Cannot write.*default is untouched.*tokens delete next/);
  });

  test("a new file stays when its token cannot be confirmed", async () => {
    const { run, path, holder, at, tokens } = await rotation();
    fs.rmSync(path);
    at(CONFIRM, () => ({ status: 503 }));
    expect(await run(ROTATE)).toMatchObject({ code: 1, stderr: expect.stringContaining("not confirmed") });
    expect([holder(), tokens()]).toEqual(["next", ["default", "next"]]);
  });

  test.each(STEPS.flatMap((step) => ["SIGKILL", "SIGTERM"].map((signal) => [signal, step])))(
    "%s during %s leaves a working token in the file",
    async (signal, step) => {
      const { sandbox, start, holder, at } = await rotation();
      const { child, done, waitFor } = start(ROTATE);
      at(step, async () => {
        child.kill(signal);
        await (signal === "SIGKILL" ? done : waitFor(/Stopping/));
      });
      const { code } = await done;
      expect(code).toBe(signal === "SIGKILL" ? null : step === DELETE ? 0 : 75);
      expect(sent(sandbox)).toEqual(STEPS.slice(0, STEPS.indexOf(step) + 1));
      expect(holder()).toBe(step === DELETE || step === CONFIRM ? "next" : "default");
    },
  );

  test.each([
    ["tokens rotate unknown --write key", /No token has the id/],
    ["tokens rotate default --write key --new-id taken", /taken exists/],
  ])("`%s` creates nothing", async (line, message) => {
    const { sandbox, run, holder } = await rotation();
    sandbox.apiKeys.set("taken", "secret");
    expect(await run(line)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
    expect([sent(sandbox), holder()]).toEqual([[USER], "default"]);
  });
});

describe("webhook and user", () => {
  test("the password comes from a variable, and is printed only with --reveal", async () => {
    const { sandbox, run } = await setup();
    expect((await run("webhook get")).stdout).toBe("No webhook is set.\n");
    const url = "https://hooks.example/in?key=hunter2";
    const masked = { url: "https://hooks.example/in?key=[REDACTED]", username: "hook", password: "[REDACTED]" };
    const whole = { url, username: "hook", password: "hunter2" };
    expect(await run(`webhook set ${url} --json`, LOGIN)).toMatchObject({ code: 0, result: masked, stderr: "" });
    expect((await run("webhook get --json")).result).toEqual(masked);
    expect((await run("webhook get --json --reveal")).result).toEqual(whole);
    const user = { username: sandbox.adminUser, tokens: ["default"] };
    expect((await run("user get --json")).result).toEqual({ ...user, webhook: masked });
    expect((await run("user get --json --reveal")).result).toEqual({ ...user, webhook: whole });
    expect((await run("user get")).stdout).toMatch(/^tokens +default\n.*^webhook.password +\[REDACTED\]$/ms);
    const set = `POST /v3/data/user/subscription-endpoint ${JSON.stringify(whole)}`;
    expect(sent(sandbox)).toEqual([USER, set, USER, USER, USER, USER, USER]);
  });

  test.each([
    [{ status: 200, body: { url: "https://old.example/" } }, /another URL/],
    [{ status: 400, body: { errors: { body: "hunter2 is too short" } } }, /\[redacted\] is too short/],
  ])("set fails on the reply %j", async (reply, message) => {
    const { sandbox, run } = await setup();
    sandbox.beforeRequest(() => reply);
    const result = await run("webhook set https://hooks.example/", LOGIN);
    expect(result).toMatchObject({ code: 1, stdout: "", stderr: expect.stringMatching(message) });
  });

  test("--admin-url wins over the base URL", async () => {
    const { sandbox, run } = await setup();
    await run(`user get --admin-url ${sandbox.url}/api/`);
    expect(sent(sandbox)).toEqual(["GET /api/v3/data/user"]);
  });
});

test.each([
  "tokens create a",
  "tokens delete default",
  "tokens rotate default --write key",
  "webhook set https://a.example",
])("`%s` changes nothing in a dry run", async (line) => {
  const { sandbox, cwd, run } = await setup();
  const { code, stdout } = await run(line, { BREACHPIPE_DRY_RUN: "true" });
  expect([code, stdout, sent(sandbox), fs.readdirSync(cwd)]).toEqual([0, expect.stringMatching(/^Would /), [], []]);
});

test.each([
  ["tokens create a/b", {}, /A token id is/],
  ["tokens get ../user", {}, /A token id is/],
  ["tokens delete .. --yes", {}, /A token id is/],
  ["tokens delete default", {}, /Pass --yes/],
  ["tokens rotate default", {}, /--write/],
  ["tokens rotate default --write key --new-id default", {}, /must differ/],
  ["tokens rotate default --write key --new-id a.b", {}, /A token id is/],
  ["tokens rotate default --write missing/key", {}, /Create its folder/],
  ["tokens rotate default --write .", {}, /not replaced/],
  ["tokens rotate default --write .env", {}, /not replaced/],
  ["webhook set http://hooks.example", {}, /HTTPS/],
  ["webhook set hooks.example", {}, /HTTPS/],
  ["webhook set https:hooks.example", {}, /HTTPS/],
  ["webhook set https://hook:hunter2@hooks.example", {}, /BREACHPIPE_WEBHOOK_PASSWORD/],
  ["webhook set https://hooks.example --webhook-password hunter2", {}, /BREACHPIPE_WEBHOOK_PASSWORD/],
  ["webhook set https://hooks.example", { BREACHPIPE_WEBHOOK_PASSWORD: "hunter2" }, /Set both/],
  ["user get", { BREACHPIPE_ADMIN_PASSWORD: "", BREACHPIPE_TOKEN: "hunter2" }, /BREACHPIPE_ADMIN_PASSWORD/],
  ["user get --admin-url http://SANDBOX", {}, /https:/],
])("`%s` %j sends nothing and exits 2", async (line, env, message) => {
  const { sandbox, cwd, run } = await setup();
  fs.writeFileSync(join(cwd, ".env"), "BREACHPIPE_API_KEY=hunter2\n");
  const { code, stdout, stderr, logs } = await run(line.replace("SANDBOX", new URL(sandbox.url).host), env);
  expect([code, stdout, logs.at(-1)?.msg, sent(sandbox)]).toEqual([2, "", expect.stringMatching(message), []]);
  expect([stderr.includes("hunter2"), fs.readdirSync(cwd)]).toEqual([false, [".env"]]);
});
