import type { JsonObject } from "../../json.js";
import { plain, record, target, text, url, vendorText } from "../secrets/treatments.js";
import { countryCodeOf, hostOf, isNowhere, listOf, objectOf, objectsOf, RISK_LEVELS, textOf } from "../values.js";
import type { Family } from "./family.js";

function confidenceOf(threats: JsonObject[]): string {
  const highest = threats.reduce(
    (max, { confidence }) => Math.max(max, typeof confidence === "number" ? confidence : 0),
    0,
  );
  if (highest >= 70) return "High";
  if (highest >= 30) return "Medium";
  return highest > 0 ? "Low" : "Not Specified";
}

export const domainPermutation: Family = {
  category: ["threat"],
  types: ["indicator"],
  alerts: () => true,
  shape: {
    original_domain: target,
    domain: target,
    permutation_type: plain,
    detected_at: plain,
    geo_ips: record({ address: plain, country_name: plain, country_code_iso2: plain }),
    whois: record({
      name: text,
      organization: text,
      registrar: text,
      contacts: text,
      registration_date: plain,
      expiration_date: plain,
    }),
    service_banners: record({ http: text, smtp: text }),
    threat_analysis: record({ content_similarity: plain, visual_similarity: plain }),
    redirects: record({ url, status_code: plain }),
    ai_analysis: record({
      threats: record({ type: text, confidence: plain, evidences: text, severity: plain }),
      recommendations: record({ action: vendorText, rationale: vendorText }),
    }),
    name_servers: text,
    mail_servers: text,
  },
  startField: "detected_at",
  subject: (detail) => hostOf(detail.domain),
  map(detail, draft) {
    const domain = draft.relate(detail.domain);
    const threats = objectsOf(objectOf(detail.ai_analysis).threats);
    const traits = new Set([...threats.map((threat) => textOf(threat.type)), textOf(detail.permutation_type)]);
    const addresses = objectsOf(detail.geo_ips);
    draft.put("threat.indicator.type", "domain-name");
    draft.put("threat.indicator.provider", "NordStellar");
    draft.set("threat.indicator.name", domain);
    draft.set("threat.indicator.url.domain", domain);
    draft.set("threat.indicator.first_seen", detail.detected_at);
    draft.put("threat.indicator.confidence", confidenceOf(threats));
    draft.set("threat.indicator.description", [...traits].filter(Boolean).join(", "));
    draft.set("threat.indicator.geo.country_iso_code", countryCodeOf(addresses[0]?.country_code_iso2));

    // None of these is an indicator: parking addresses are shared, and a redirect may land on the real site.
    for (const { address } of addresses) draft.add("related.ip", address);
    draft.set("nordstellar.lookalike.original_domain", draft.relate(detail.original_domain));
    const mailServers = listOf(detail.mail_servers).flatMap((server) => draft.relate(server) ?? []);
    for (const redirect of objectsOf(detail.redirects)) draft.relate(redirect.url);

    draft.set("nordstellar.lookalike.permutation_type", detail.permutation_type);
    if (mailServers.length > 0 || Array.isArray(detail.mail_servers)) {
      draft.put("nordstellar.lookalike.has_mail_server", mailServers.length > 0);
    }
    draft.add("nordstellar.lookalike.mail_servers", mailServers);
    draft.add(
      "nordstellar.lookalike.name_servers",
      listOf(detail.name_servers)
        .map(hostOf)
        .filter((host) => host && !isNowhere(host)),
    );
    const severities = threats.map((threat) => textOf(threat.severity)?.toUpperCase());
    draft.put(
      "nordstellar.lookalike.threat_severity",
      RISK_LEVELS.findLast((level) => severities.includes(level)),
    );
    const whois = objectOf(detail.whois);
    draft.set("nordstellar.lookalike.registrar", whois.registrar);
    draft.set("nordstellar.lookalike.registered_at", whois.registration_date);
  },
};
