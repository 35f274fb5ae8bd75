import type { RiskLevel } from "../../findings/summary.js";
import type { JsonObject } from "../../json.js";
import { DAY_MS, floorSecond, iso } from "../../time.js";
import { Dice } from "../random.js";

/** One row of an event listing, under the service's own names. */
export type SummaryRow = {
  id: string;
  project_id: string;
  type: string;
  module: string;
  risk_level: string;
  is_resolved: boolean;
  date_added: string | null;
  asset: { type: string; value: string };
  tags: string[];
};

/** What a detail is made from. */
export interface Finding {
  summary: SummaryRow;
  /** The project's own domain. */
  domain: string;
  /** Epoch milliseconds, also for an undated event. */
  time: number;
  revealPasswords: boolean;
}

/** How the events of one type are invented. */
export interface Recipe {
  module: string;
  /** How often the type occurs, against the others. */
  weight: number;
  risks: readonly RiskLevel[];
  tags: readonly string[];
  asset(invent: Inventor, domain: string): SummaryRow["asset"];
  /** The fields that not every type has. */
  detail(invent: Inventor, finding: Finding): JsonObject;
}

export const domainAsset: Recipe["asset"] = (_, domain) => ({ type: "DOMAIN", value: domain });

const FIRST_NAMES = "ada bruno carmen dev elif femi greta hugo ines jonas keiko liam mira noor otto priya".split(" ");
const LAST_NAMES = "alder birch cedar elm fir hazel juniper larch maple olive pine rowan spruce willow".split(" ");
const WORDS = "amber cobalt ember falcon glacier harbor lantern meadow nimbus orchid quartz tundra".split(" ");
// The three ranges that RFC 5737 keeps for documentation.
const NETWORKS = ["192.0.2", "198.51.100", "203.0.113"];
const COUNTRIES = [
  { iso2: "DE", name: "Germany", city: "Leipzig", language: "de-DE", zone: "UTC+01:00" },
  { iso2: "US", name: "United States", city: "Denver", language: "en-US", zone: "UTC-07:00" },
  { iso2: "BR", name: "Brazil", city: "Recife", language: "pt-BR", zone: "UTC-03:00" },
  { iso2: "IN", name: "India", city: "Pune", language: "en-IN", zone: "UTC+05:30" },
  { iso2: "PL", name: "Poland", city: "Gdańsk", language: "pl-PL", zone: "UTC+01:00" },
  { iso2: "JP", name: "Japan", city: "札幌", language: "ja-JP", zone: "UTC+09:00" },
];

/** As the service writes dates: cut to the second. */
export const shownDate = (ms: number): string => iso(floorSecond(ms));

export const capitalized = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1);

/** Invents the values in findings. Every name and address is one that is reserved for examples. */
export class Inventor extends Dice {
  readonly #marker: string | undefined;

  constructor(seed: number, marker?: string) {
    super(seed);
    this.#marker = marker;
  }

  /** Whether to fill an optional field that holds a secret. With a marker, all are filled. */
  leaks(share: number): boolean {
    return this.chance(share) || this.#marker !== undefined;
  }

  /** `value`, with the marker before it. */
  secret(value: string): string {
    return (this.#marker ?? "") + value;
  }

  password(): string {
    return this.secret(`${capitalized(this.word())}${this.int(10, 2030)}${this.pick(["", "!", "$"])}`);
  }

  word(): string {
    return this.pick(WORDS);
  }

  handle(): string {
    return `${this.word()}_${this.word()}${this.int(1, 99)}`;
  }

  userName(): string {
    return `${this.pick(FIRST_NAMES)}.${this.pick(LAST_NAMES)}`;
  }

  email(domain: string): string {
    return `${this.userName()}@${domain}`;
  }

  ip(): string {
    return `${this.pick(NETWORKS)}.${this.int(1, 254)}`;
  }

  site(): string {
    return `${this.word()}-${this.word()}.example`;
  }

  country(): (typeof COUNTRIES)[number] {
    return this.pick(COUNTRIES);
  }

  /** Now and then with a secret in its user info, query and fragment. */
  url(host: string, path: string): string {
    if (!this.leaks(0.1)) return `https://${host}${path}`;
    const token = this.secret(this.hex(1));
    return `https://guest:${token}@${host}${path}?sid=${token}#${token}`;
  }

  /** Lines as they stand in a combo list or a stealer log, for free text. */
  comboLines(domain: string): string {
    return [
      ...this.some(1, 4, () => `${this.email(domain)}:${this.password()}`),
      `https://sso.${domain}/login:${this.userName()}:${this.password()}`,
      `password=${this.password()}`,
    ].join("\n");
  }

  dateBefore(time: number, maxDays: number): string {
    return shownDate(time - this.fraction() * maxDays * DAY_MS);
  }
}

/** "ada.elm@x.example" gives "Ada Elm". */
export function fullName(email: string): string {
  return email.replace(/@.*/, "").split(".").map(capitalized).join(" ");
}
