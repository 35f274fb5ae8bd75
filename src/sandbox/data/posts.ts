import type { JsonObject } from "../../json.js";
import { capitalized, type Finding, type Inventor, type Recipe } from "./invent.js";

const SENTENCES = [
  "Checked this morning at 09:30, most of it still works.",
  "Escrow accepted, serious buyers only.",
  "The export has names, order history and support tickets.",
  "Price drops on Friday if nobody takes it.",
  "Свежая база, пишите в личные сообщения.",
  "One buyer, then the thread is closed.",
  "Ask for a sample before you waste my time.",
];

function title(invent: Inventor, domain: string): string {
  return `${invent.pick(["Selling", "Fresh", "Free", "Wanted:"])} ${domain} ${invent.pick(["logins", "database", "VPN access"])}`;
}

function content(invent: Inventor, domain: string): string {
  const prose = invent.some(2, 12, () => invent.pick(SENTENCES)).join(" ");
  return `${title(invent, domain)}. ${prose}${invent.leaks(0.4) ? `\nSample:\n${invent.comboLines(domain)}` : ""}`;
}

function post(weight: number, tags: string[], ownFields: (invent: Inventor, finding: Finding) => JsonObject): Recipe {
  return {
    module: "DARK_WEB_MONITORING",
    weight,
    risks: ["INFORMATIONAL", "INFORMATIONAL", "LOW", "MEDIUM"],
    tags,
    asset: (_, domain) => ({ type: "DARK_WEB_MONITORING_RULE", value: `Mentions of ${domain}` }),
    detail: (invent, finding) => ({
      date_added: finding.summary.date_added,
      dark_web_monitoring_rule_name: finding.summary.asset.value,
      query: `"${finding.domain}"`,
      author: invent.handle(),
      posted_at: invent.dateBefore(finding.time - 3_600_000, 2),
      scraped_at: invent.dateBefore(finding.time, 1 / 24),
      url: invent.url(invent.site(), `/t/${invent.int(1000, 999_999)}`),
      ...ownFields(invent, finding),
    }),
  };
}

export const forumPost = post(2, ["FORUM", "CREDENTIALS"], (invent, { domain }) => ({
  forum_name: `${capitalized(invent.word())} Board`,
  forum_title: title(invent, domain),
  forum_section: invent.pick(["Leaks", "Access", "Databases"]),
  content: content(invent, domain),
}));

export const telegramPost = post(2, ["TELEGRAM", "CREDENTIALS"], (invent, { domain }) => ({
  channel_name: `${invent.word()}_cloud`,
  channel_title: `${capitalized(invent.word())} logs ☁️`,
  content: content(invent, domain),
}));

export const marketplacePost = post(1, ["MARKETPLACE"], (invent, { domain }) => ({
  marketplace_title: title(invent, domain),
  site_domain_name: domain,
  site_subdomain_url: invent.url(`portal.${domain}`, "/"),
  price: `${invent.int(5, 400)}.00$`,
  marketplace_type: invent.pick(["Logs", "Accounts", "Hosts", "WebMail"]),
  content: content(invent, domain),
}));

export const ransomwarePost = post(1, ["RANSOMWARE"], (invent) => {
  const name = invent.word();
  const company = `${capitalized(name)} Supplies`;
  const country = invent.country();
  return {
    author: `${capitalized(invent.word())}Lock`,
    ransomware_title: `${company}: ${invent.int(20, 900)} GB to be published`,
    victim_information: {
      company_name: company,
      website: invent.url(`${name}-supplies.example`, "/"),
      industry: invent.pick(["Logistics", "Manufacturing", "Legal services"]),
      country: { name: country.name, iso2: country.iso2 },
      company_type: "Private",
      company_size: invent.pick(["11-50", "51-200", "201-500"]),
      revenue_range: invent.pick(["$1M-$10M", "$10M-$50M"]),
      address_location: country.city,
      socials: [{ type: "Linkedin", url: invent.url("social.example", `/company/${name}`) }],
    },
  };
});
