// The import script, against a stand-in that answers as Kibana is documented to.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { HttpResponse, http } from "msw";
import { describe, expect, it, onTestFinished } from "vitest";
import { tempFolder } from "../../support/cli.js";
import { projectFile } from "../../support/dashboards.js";
import { serveScripted } from "../../support/scripted.js";
import { installed, reportMissing } from "../../support/servers/install.js";

const SCRIPT = join(import.meta.dirname, "../../../dashboards/kibana/import.sh");
const programs = await installed("curl-jq", ["curl", "jq"]);
if (!programs) reportMissing("curl and jq", "Install micromamba.");

const imported = () => HttpResponse.json({ success: true });
const refused = () => HttpResponse.json({ success: false, errors: [{ error: { message: "no such type" } }] });

async function runImport({ objects = imported, rules = imported, key = "a2V5" }) {
  const kibana = await serveScripted([
    http.post("*/s/soc/api/saved_objects/_import", objects),
    http.post("*/s/soc/api/detection_engine/rules/_import", rules),
  ]);
  onTestFinished(kibana.close);
  const env = { PATH: `${programs}/bin:${process.env.PATH}`, KIBANA_URL: `${kibana.url}/s/soc/`, KIBANA_API_KEY: key };
  return new Promise((resolve) => {
    execFile("sh", [SCRIPT], { env, cwd: tempFolder() }, (error, _, stderr) =>
      resolve({ failed: error !== null, stderr, requests: kibana.requests }),
    );
  });
}

describe.skipIf(!programs)("the Kibana import", () => {
  it("sends both files into the space, with the key", async () => {
    const { failed, requests } = await runImport({});
    expect([failed, requests.length]).toEqual([false, 2]);
    for (const [n, name] of ["dashboard", "rules"].entries()) {
      expect(requests[n].path).toMatch(/_import\?overwrite=true$/);
      expect(requests[n].headers).toMatchObject({ authorization: "ApiKey a2V5", "kbn-xsrf": "true" });
      expect(String(requests[n].raw)).toContain(projectFile(`dashboards/kibana/${name}.ndjson`));
    }
  });

  it.each([
    ["the dashboard gets 200 without success", { objects: refused }, 1, /dashboard.ndjson.*no such type/],
    ["the rules get 200 without success", { rules: refused }, 2, /rules.ndjson.*no such type/],
    [
      "the key is refused",
      { objects: () => HttpResponse.json({ error: "Unauthorized" }, { status: 401 }) },
      1,
      /Unauth/,
    ],
    ["a login page answers", { objects: () => HttpResponse.html("<p>Sign in") }, 1, /Sign in/],
    ["the reply is empty", { rules: () => new HttpResponse() }, 2, /did not import rules.ndjson/],
    ["the connection is cut", { objects: () => HttpResponse.error() }, 1, /curl/],
    ["there is no key", { key: "" }, 0, /KIBANA_API_KEY/],
  ])("fails, and goes no further, when %s", async (_, setUp, sent, said) => {
    const { failed, stderr, requests } = await runImport(setUp);
    expect([failed, requests.length]).toEqual([true, sent]);
    expect(stderr).toMatch(said);
  });
});
