import { EVENT_TYPE_NAMES, type EventType, eventType } from "../../findings/event-types.js";
import type { JsonObject } from "../../json.js";
import { guid, mix } from "../random.js";
import { type Finding, Inventor, type Recipe, type SummaryRow, shownDate } from "./invent.js";
import { breach, comboList, consumerCredential, malwareInfection } from "./leaks.js";
import { lookalike } from "./lookalike.js";
import { forumPost, marketplacePost, ransomwarePost, telegramPost } from "./posts.js";
import { dnsVulnerability, networkVulnerability, webVulnerability } from "./vulnerabilities.js";

const RECIPES: Record<EventType, Recipe> = {
  ATTACK_SURFACE_DNS_VULNERABILITY: dnsVulnerability,
  ATTACK_SURFACE_NETWORK_SERVICE_VULNERABILITY: networkVulnerability,
  ATTACK_SURFACE_WEB_APPLICATION_VULNERABILITY: webVulnerability,
  COMBO_LIST: comboList,
  CONSUMER_CREDENTIAL: consumerCredential,
  DARK_WEB_FORUM_POST: forumPost,
  DARK_WEB_MARKETPLACE_POST: marketplacePost,
  DARK_WEB_RANSOMWARE_POST: ransomwarePost,
  DARK_WEB_TELEGRAM_POST: telegramPost,
  DATA_BREACH: breach,
  DOMAIN_PERMUTATION: lookalike,
  MALWARE_INFECTION: malwareInfection,
};

const WEIGHTED_TYPES = EVENT_TYPE_NAMES.flatMap((type) => Array<EventType>(RECIPES[type].weight).fill(type));

export interface SandboxProject {
  id: string;
  name: string;
  /** Where its staff, sites and lookalikes are. */
  domain: string;
}

const PROJECT_NAMES = [
  "Harborlight Bank",
  "Meadowbrook Health",
  "Quartzline Freight",
  "Nimbus Retail",
  "Tundra Energy",
];

export function inventProject(seed: number, index: number): SandboxProject {
  const round = Math.floor(index / PROJECT_NAMES.length);
  const name = `${PROJECT_NAMES[index % PROJECT_NAMES.length]}${round ? ` ${round + 1}` : ""}`;
  return { id: guid(seed, index), name, domain: `${name.toLowerCase().replaceAll(" ", "-")}.example` };
}

const seedOf = (id: string): number => Number.parseInt(id.slice(0, 8), 16);

/** Without a type, one is picked. A type that is not one of the twelve borrows a combo list's other fields. */
export function inventSummary(id: string, project: SandboxProject, date: number | null, type?: string): SummaryRow {
  const invent = new Inventor(seedOf(id));
  const name = type ?? invent.pick(WEIGHTED_TYPES);
  const known = eventType(name);
  const recipe = RECIPES[known ?? "COMBO_LIST"];
  return {
    id,
    project_id: project.id,
    type: known ?? name,
    module: known ? recipe.module : "UNKNOWN",
    risk_level: invent.pick(recipe.risks),
    is_resolved: false,
    date_added: date === null ? null : shownDate(date),
    asset: recipe.asset(invent, project.domain),
    tags: recipe.tags.slice(0, invent.int(1, recipe.tags.length)),
  };
}

export function inventDetail(type: EventType, finding: Finding, marker: string | undefined): JsonObject {
  const { id, project_id, module, risk_level, is_resolved, tags } = finding.summary;
  const own = RECIPES[type].detail(new Inventor(mix(seedOf(id), 1), marker), finding);
  return { id, project_id, type, module, risk_level, is_resolved, tags, ...own };
}
