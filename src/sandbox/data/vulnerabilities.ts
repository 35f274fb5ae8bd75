import type { JsonObject } from "../../json.js";
import { guid } from "../random.js";
import { domainAsset, type Finding, type Inventor, type Recipe } from "./invent.js";

type Flaw = [type: string, title: string, cwe: string, remedy: string];

const WEB_FLAWS: Flaw[] = [
  ["SQL_INJECTION", "The order search passes input to the database", "CWE-89", "Bind the query's parameters."],
  ["XSS", "The help page echoes markup", "CWE-79", "Encode output for its context."],
  ["TOKEN_LEAK", "A settings file is served to anyone", "CWE-538", "Remove the file and replace its keys."],
];
const NETWORK_FLAWS: Flaw[] = [
  ["REMOTE_CODE_EXECUTION", "An outdated service runs commands sent to it", "CWE-94", "Install the current release."],
  ["DEFAULT_CREDENTIALS", "The factory login still works", "CWE-1392", "Set a unique password."],
];
const DNS_FLAWS: Flaw[] = [
  ["DNS_SPF", "The SPF record lets any server send", "CWE-290", "End the record with -all."],
  ["DNS_DMARC", "The DMARC policy is not enforced", "CWE-290", "Set p=quarantine or p=reject."],
  ["TAKEOVER", "An alias points at a released name", "CWE-672", "Delete the record."],
];
const SERVICES = [
  { port: 22, network_service_name: "SSH", product: "OpenSSH", version: "7.4" },
  { port: 6379, network_service_name: "Redis", product: "Redis", version: "5.0.7" },
  { port: 5432, network_service_name: "PostgreSQL", product: "PostgreSQL", version: "11.2" },
];
const SCORES: Record<string, [score: number, vector: string]> = {
  CRITICAL: [9.8, "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"],
  HIGH: [7.5, "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N"],
  MEDIUM: [5.3, "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:L/I:N/A:N"],
};

function evidence(invent: Inventor, host: string, port: number | null): JsonObject {
  const shown = invent.leaks(port === null ? 0.1 : 0.7);
  const when = (text: string): string | null => (shown ? text : null);
  const key = invent.secret(invent.hex(4));
  const response = `HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nSet-Cookie: session=${key}\r\n\r\nDB_KEY ${key}`;
  return {
    evidence_url: when(invent.url(host, "/settings")),
    evidence_data: when(`matched ${key}`),
    evidence_curl_command: when(`curl -H 'X-Key: ${key}' https://${host}/settings`),
    evidence_http_request: when(
      `POST /settings?key=${key} HTTP/1.1\r\nHost: ${host}\r\nAuthorization: Bearer ${key}\r\nX-Trace: ${key}\r\n\r\n${key}`,
    ),
    evidence_http_response: when(response),
    evidence_network_data: when(`AUTH ${key}`),
    evidence_file_path: when("/settings"),
    evidence_target: host,
    evidence_host: host,
    evidence_port: port === null ? null : String(port),
    evidence_scheme: when("https"),
    evidence_raw_response: when(response),
    evidence_extracted_data: shown ? [key] : [],
  };
}

function vulnerability(invent: Inventor, { summary, time }: Finding, flaws: Flaw[], port: number | null): JsonObject {
  const { asset } = summary;
  const [type, title, cwe, remedy] = invent.pick(flaws);
  const [score, vector] = SCORES[summary.risk_level] ?? [0, ""];
  return {
    asset_id: guid(invent.int(0, 99), 1),
    asset_value: asset.value,
    title,
    description: `${title}. The scanner saw this on ${asset.value} from the public internet, without signing in.`,
    is_verified: invent.chance(0.6),
    vulnerability_type: type,
    impact_description: "Someone outside the company can use this to read data or to act in its name.",
    remediation_instructions: remedy,
    references: [invent.url("advisories.example", `/${cwe.toLowerCase()}`)],
    // No real CVE has this year.
    cve_id: port !== null && score > 0 ? `CVE-2099-${invent.int(1000, 1040)}` : null,
    cwe_ids: [cwe],
    cvss2_score: 0,
    cvss3_score: score,
    cvss_vector: vector,
    epss_score: Math.round(invent.fraction() * score * 100) / 1000,
    detected_at: invent.dateBefore(time, 1),
    updated_at: null,
    ...evidence(invent, asset.value, port),
  };
}

const surface = {
  module: "ATTACK_SURFACE",
  risks: ["LOW", "MEDIUM", "MEDIUM", "HIGH", "CRITICAL"],
  tags: ["CLOUD", "CDN"],
} as const;

export const webVulnerability: Recipe = {
  ...surface,
  weight: 2,
  asset: (invent, domain) => ({ type: "DOMAIN", value: `${invent.pick(["www", "shop", "api"])}.${domain}` }),
  detail: (invent, finding) =>
    Object.assign(vulnerability(invent, finding, WEB_FLAWS, 443), { source_type: "WEB_APPLICATION", port: 443 }),
};

export const networkVulnerability: Recipe = {
  ...surface,
  weight: 1,
  asset: (invent) => ({ type: "IP", value: invent.ip() }),
  detail(invent, finding) {
    const service = invent.pick(SERVICES);
    return Object.assign(vulnerability(invent, finding, NETWORK_FLAWS, service.port), service, {
      source_type: "NETWORK_SERVICE",
      protocol: "TCP",
      is_active: true,
    });
  },
};

export const dnsVulnerability: Recipe = {
  ...surface,
  weight: 1,
  risks: ["INFORMATIONAL", "LOW", "MEDIUM"],
  asset: domainAsset,
  detail: (invent, finding) => Object.assign(vulnerability(invent, finding, DNS_FLAWS, null), { source_type: "DNS" }),
};
