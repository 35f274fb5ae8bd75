import { DAY_MS } from "../../time.js";
import { domainAsset, type Recipe, shownDate } from "./invent.js";

// Each changes only the first label, so that the result stays under the reserved top-level domain.
const PERMUTATIONS: [string, (domain: string) => string][] = [
  ["omission", (domain) => domain.slice(0, 2) + domain.slice(3)],
  ["repetition", (domain) => domain.slice(0, 3) + domain.slice(2)],
  ["homoglyph", (domain) => domain.replace(/[aeo]/, "ö")],
  ["dictionary", (domain) => `login-${domain}`],
];

export const lookalike: Recipe = {
  module: "DOMAIN_SQUATTING",
  weight: 2,
  risks: ["LOW", "MEDIUM", "HIGH"],
  tags: ["newly_registered", "suspicious_infrastructure"],
  asset: domainAsset,
  detail(invent, { summary, domain: original, time }) {
    const [permutation, permute] = invent.pick(PERMUTATIONS);
    const domain = permute(original);
    const country = invent.country();
    const takesMail = invent.chance(0.5);
    return {
      date_added: summary.date_added,
      original_domain: original,
      domain,
      permutation_type: permutation,
      detected_at: invent.dateBefore(time, 1),
      geo_ips: invent.some(1, 2, () => ({
        address: invent.ip(),
        country_name: country.name,
        country_code_iso2: country.iso2,
      })),
      whois: {
        name: null,
        organization: "Privacy service",
        registrar: "Example Registrar",
        contacts: "abuse@registrar.example",
        registration_date: invent.dateBefore(time - DAY_MS, 30),
        expiration_date: shownDate(time + 335 * DAY_MS),
      },
      service_banners: { http: "nginx", smtp: takesMail ? `220 mx.${domain} ESMTP` : null },
      threat_analysis: { content_similarity: invent.int(0, 100), visual_similarity: invent.int(0, 100) },
      redirects: invent.leaks(0.4) ? [{ url: invent.url(invent.site(), "/landing"), status_code: 302 }] : [],
      ai_analysis: {
        threats: invent.some(0, 2, (n) => ({
          type: n ? "brand_impersonation" : "phishing",
          confidence: invent.int(10, 99),
          evidences: ["The page copies the sign-in form", "The domain is less than a month old"],
          severity: summary.risk_level,
        })),
        recommendations: [{ action: "Block the domain at the mail gateway", rationale: "Staff may take it for ours" }],
      },
      name_servers: ["ns1.parking.example", "ns2.parking.example"],
      mail_servers: takesMail ? [`mx.${domain}`] : [],
    };
  },
};
