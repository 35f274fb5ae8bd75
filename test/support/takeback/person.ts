import { expect } from "vitest";
import { daysAgo, expectExit, openFeed } from "../job/feed.js";

export const ADDRESS = "ada.king+hr@corp.example";
export const SHOUTED = ADDRESS.toUpperCase();
export const NO_API = { BREACHPIPE_BASE_URL: "", BREACHPIPE_TOKEN: "" };
/** Other people's addresses, which contain that one or would match it as a pattern. */
export const NEIGHBOURS = [`n${ADDRESS}`, `${ADDRESS}.example`, "adaxkinghr@corp.example"];

const WHOLE_ADDRESS = /(?<![a-z])ada\.king\+hr@corp\.example(?!\.example)/i;
export const naming = (texts) => texts.filter((text) => WHOLE_ADDRESS.test(text));
export const idsOf = (rows) => rows.map((row) => row.id ?? row.event.id).sort();
export const snapshot = async (place) => (await place.everything()).sort();

/** A finding whose asset is the address. */
export const addAbout = (sandbox, value = ADDRESS, fields = {}) =>
  sandbox.addEvent({ type: "COMBO_LIST", date: daysAgo(1), asset: { type: "EMAIL", value }, ...fields });

/** Gives an invented finding's detail other values. */
export function addWithDetail(sandbox, fields, values) {
  const { id } = sandbox.addEvent({ date: daysAgo(1), ...fields });
  const detail = { ...sandbox.detail(id), ...values };
  const summary = sandbox.summaries().find((row) => row.id === id);
  sandbox.removeEvent(id);
  return sandbox.addEvent({ id, project: fields.project, summary, detail });
}

/** A colleague's stealer log, with a saved login of that person. */
export function addMention(sandbox, fields = {}) {
  const login = { url: "https://sso.corp.example/login", email: SHOUTED, password: "Tulip-71", is_corporate: true };
  return addWithDetail(sandbox, { type: "MALWARE_INFECTION", ...fields }, { credentials: [login] });
}

/** Findings about the person in two projects and months, findings that mention them, and their neighbours'. */
export function addPerson(sandbox) {
  const project = sandbox.projects[1].id;
  const about = [
    addAbout(sandbox, "Ada.King+HR@Corp.example", { type: "DATA_BREACH" }),
    addAbout(sandbox, ADDRESS, { type: "MALWARE_INFECTION", project, date: daysAgo(40) }),
    addWithDetail(sandbox, { type: "CONSUMER_CREDENTIAL" }, { consumer: SHOUTED, email: SHOUTED }),
  ];
  const content = `Staff list:\n${ADDRESS}\n${NEIGHBOURS.join("\n")}\nAsk for ${SHOUTED}.`;
  const mentions = [addMention(sandbox), addWithDetail(sandbox, { type: "DARK_WEB_FORUM_POST", project }, { content })];
  for (const neighbour of NEIGHBOURS) addAbout(sandbox, neighbour);
  return { about, mentions };
}

/** A feed that logs everything, and whose every run but `find` must keep the address out of what it prints. */
export async function openDiscreetFeed(options, makePlace) {
  const feed = await openFeed(options, makePlace);
  const run = async (line, env = {}) => {
    const done = await feed.run(line, { BREACHPIPE_LOG_LEVEL: "debug", BREACHPIPE_LEASE_TTL: "300ms", ...env });
    if (!line.startsWith("find")) expect(naming(`${done.stdout}${done.stderr}`.split("\n")), line).toEqual([]);
    return done;
  };
  return { ...feed, run, complete: async (line, env = {}) => expectExit(await run(line, env), 0) };
}

/** The place holds every event but those `gone`, the address nowhere, and a mark in each of the `mentions`. */
export async function expectErased({ sandbox, place }, gone, mentions) {
  expect(naming(await place.everything())).toEqual([]);
  const documents = await place.documents();
  const distinct = (rows) => [...new Set(idsOf(rows))];
  expect(distinct(documents)).toEqual(idsOf(sandbox.summaries()).filter((id) => !idsOf(gone).includes(id)));
  const marked = documents.filter((document) => JSON.stringify(document).includes("[ERASED]"));
  expect(distinct(marked)).toEqual(idsOf(mentions));
}
