// The MITRE ATT&CK tactics and techniques that the rules name.

const TACTICS = {
  TA0001: "Initial Access",
  TA0006: "Credential Access",
  TA0040: "Impact",
  TA0042: "Resource Development",
  TA0043: "Reconnaissance",
};

/** The tactic of each, its name, and for a sub-technique its own name after its parent's. */
const TECHNIQUES = {
  "T1110.004": ["TA0006", "Brute Force", "Credential Stuffing"],
  T1190: ["TA0001", "Exploit Public-Facing Application"],
  T1486: ["TA0040", "Data Encrypted for Impact"],
  T1539: ["TA0006", "Steal Web Session Cookie"],
  "T1555.003": ["TA0006", "Credentials from Password Stores", "Credentials from Web Browsers"],
  T1566: ["TA0001", "Phishing"],
  "T1583.001": ["TA0042", "Acquire Infrastructure", "Domains"],
  "T1589.001": ["TA0043", "Gather Victim Identity Information", "Credentials"],
  "T1589.002": ["TA0043", "Gather Victim Identity Information", "Email Addresses"],
  T1657: ["TA0040", "Financial Theft"],
};

const entry = (kind, id, name) => ({
  id,
  name,
  reference: `https://attack.mitre.org/${kind}/${id.replace(".", "/")}/`,
});

function techniqueOf(id) {
  const [, name, subName] = TECHNIQUES[id];
  const technique = entry("techniques", id.split(".")[0], name);
  return subName ? { ...technique, subtechnique: [entry("techniques", id, subName)] } : technique;
}

/** The `threat` of an Elastic rule, which groups techniques by tactic. */
export function threatOf(ids) {
  const tacticOf = (id) => TECHNIQUES[id][0];
  return [...new Set(ids.map(tacticOf))].map((tactic) => ({
    framework: "MITRE ATT&CK",
    tactic: entry("tactics", tactic, TACTICS[tactic]),
    technique: ids.filter((id) => tacticOf(id) === tactic).map(techniqueOf),
  }));
}
