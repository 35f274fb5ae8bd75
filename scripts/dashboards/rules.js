// The detection rules, for both Elastic Security and Splunk. `show` is what an alert puts before the analyst.
// A rule alerts for each finding, unless it has one of these. Both count within a project.
//
//   oncePer     findings that share this field's value make one alert
//   firstSeen   each value of this field alerts when no earlier finding has it
//
// Users have imported these rules. Keep each id and name, and its type in Elastic, which an import cannot change.
import { any, atLeast, has, is, OURS, ofType } from "./conditions.js";

export const PROJECT = "organization.id";
/** The default of --alert-max-age. */
export const ALERT_DAYS = 7;

const STAFF_LEAK = ofType("DATA_BREACH", "COMBO_LIST");

const rules = [
  {
    id: "stealer-log",
    name: "Stealer log with a corporate password or a live cookie",
    description: "Malware took a working way in from a device.",
    triage: [
      "Search for the log's id, to see every account and asset that it touches.",
      "Isolate the device if it is yours. Otherwise have its owner stop using it for work.",
      "From a clean device, reset those passwords and revoke their sessions: a cookie can outlive a reset.",
      "Review the accounts' sign-ins since the infection.",
    ],
    techniques: ["T1555.003", "T1539"],
    severity: "critical",
    where: [
      ofType("MALWARE_INFECTION"),
      any(
        atLeast("nordstellar.exposure.corporate_password_count", 1),
        atLeast("nordstellar.exposure.live_cookie_count", 1),
      ),
    ],
    // The service reports a log once for each monitored asset in it.
    oncePer: "nordstellar.malware.log_id",
    show: [
      "nordstellar.malware.log_id",
      "host.hostname",
      "threat.software.name",
      "nordstellar.malware.logins.user",
      "nordstellar.malware.logins.site",
      "nordstellar.exposure.corporate_password_count",
      "nordstellar.exposure.live_cookie_count",
    ],
  },
  {
    id: "staff-password",
    name: "Staff password in a breach or combo list",
    description: "A password that was used with a monitored address has leaked.",
    triage: [
      "Close the alert if the account no longer exists.",
      "Otherwise reset the password wherever it may still be in use, and confirm that the account has a second factor.",
      "Look for failed or unfamiliar sign-ins.",
    ],
    techniques: ["T1589.001", "T1110.004"],
    severity: "high",
    where: [STAFF_LEAK, atLeast("nordstellar.exposure.password_count", 1)],
    show: ["user.email", "nordstellar.exposure.password_count"],
  },
  {
    id: "new-staff-login",
    name: "Staff login not seen before",
    description: "No earlier breach or combo list had this account with this password. It needs --secrets hash.",
    triage: [
      "Treat the password as current: reset it, and revoke the account's sessions.",
      "Review its sign-ins, and look for a stealer log with the same login hash, which would name an infected device.",
    ],
    techniques: ["T1589.001", "T1110.004"],
    severity: "high",
    // Not stealer logs, or one log would raise an alert for each of its logins.
    where: [STAFF_LEAK, has("nordstellar.login_hashes")],
    firstSeen: "nordstellar.login_hashes",
    show: ["nordstellar.login_hashes", "user.email"],
  },
  {
    id: "staff-in-post",
    name: "Staff address in a post",
    description: "A dark-web post names an address under one of your domains. It needs --own-domain.",
    triage: [
      "Read the finding, without visiting the post, to see whether it offers access, lists logins or only names someone.",
      "For access or logins, reset the accounts and review their sign-ins. Otherwise warn the person about phishing.",
    ],
    techniques: ["T1589.002"],
    severity: "medium",
    where: [has("nordstellar.post.own_addresses")],
    show: ["nordstellar.post.own_addresses", "nordstellar.post.source", "nordstellar.post.author"],
  },
  {
    id: "ransomware-post",
    name: "Ransomware post",
    description: "A ransomware group's post matches a monitoring rule.",
    triage: [
      "Find out whether the victim is you, a supplier or a namesake. Do not contact the group.",
      "If it is you, start incident response. For a supplier, suspend its access and ask what data of yours it holds.",
    ],
    techniques: ["T1486", "T1657"],
    severity: "critical",
    // At any risk level: the service may rate such a post INFORMATIONAL.
    where: [ofType("DARK_WEB_RANSOMWARE_POST")],
    show: ["threat.group.name", "nordstellar.post.victim"],
  },
  {
    id: "lookalike-mail",
    name: "Lookalike domain with a mail server",
    description: "A domain that resembles yours is set up for mail.",
    triage: [
      "Close the alert if the domain is yours, or belongs to an unrelated business.",
      "Otherwise block it at the gateway, search the mail and proxy logs for it, and report any abuse to its registrar.",
    ],
    techniques: ["T1583.001", "T1566"],
    severity: "medium",
    where: [ofType("DOMAIN_PERMUTATION"), is("nordstellar.lookalike.has_mail_server", true)],
    show: ["threat.indicator.name", "nordstellar.lookalike.registrar"],
  },
  {
    id: "exploitable-vulnerability",
    name: "Verified vulnerability with CVSS of 9 or EPSS of 0.5 and above",
    description: "A confirmed flaw on the internet is severe or likely to be exploited.",
    triage: [
      "Confirm that the asset is yours and still exposed. Then fix it or close the service.",
      "Search its logs for attempts, from before the finding too.",
    ],
    techniques: ["T1190"],
    severity: "high",
    where: [
      is("nordstellar.vulnerability.verified", true),
      any(atLeast("vulnerability.score.base", 9), atLeast("nordstellar.vulnerability.epss", 0.5)),
    ],
    show: ["vulnerability.id", "vulnerability.score.base", "nordstellar.vulnerability.epss"],
  },
];

export const RULES = rules.map((rule) => ({
  ...rule,
  name: `NordStellar - ${rule.name}`,
  // Old and resolved findings have another kind, so loading history raises no alerts. A `firstSeen` rule must read
  // that history, and goes by the date that a finding was added instead.
  where: [OURS, ...(rule.firstSeen ? [] : [is("event.kind", "alert")]), ...rule.where],
  show: ["message", "organization.name", "nordstellar.asset.value", ...rule.show],
}));
