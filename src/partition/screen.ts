import { hash } from "node:crypto";
import { toEntry } from "../destinations/entry.js";
import type { Entry } from "../destinations/sink.js";
import { eraseAddresses, findAddresses, mentions } from "../findings/addresses.js";
import type { Summary } from "../findings/summary.js";
import { objectOf } from "../findings/values.js";
import { parseJson } from "../json.js";
import type { LedgerRow } from "../state/row.js";
import { type Suppression, storedSuppressions } from "../state/suppressions.js";
import type { State, StateValue } from "../state/value.js";

type Kind = Suppression["kind"];

export const hashOf = (salt: string, kind: Kind, value: string): string =>
  hash("sha256", `${salt}/${kind}/${value}`).slice(0, 32);

/** What the suppression list makes of a document: gone for the entry that `erasedBy` names, or kept as `entry`. */
export type Verdict = { erasedBy: string; entry?: undefined } | { erasedBy?: undefined; entry: Entry };

/** Applies one version of the suppression list. */
export class Screen {
  /** The hashes of the entries that have matched something. */
  readonly matched = new Set<string>();
  readonly #active: Set<string>;
  readonly #salts: Record<Kind, string[]>;

  constructor(list: Suppression[]) {
    const active = list.filter(({ liftedAt }) => liftedAt === undefined);
    const saltsOf = (kind: Kind): string[] => [
      ...new Set(active.flatMap((one) => (one.kind === kind ? one.salt : []))),
    ];
    this.#active = new Set(active.map((one) => one.hash));
    this.#salts = { person: saltsOf("person"), event: saltsOf("event"), project: saltsOf("project") };
  }

  get isEmpty(): boolean {
    return this.#active.size === 0;
  }

  /** The hash of the entry that suppresses this value. */
  find(kind: Kind, value = ""): string | undefined {
    const found = this.#salts[kind].map((salt) => hashOf(salt, kind, value)).find((one) => this.#active.has(one));
    if (found) this.matched.add(found);
    return found;
  }

  /** Whether a row was erased, and that has not been lifted. */
  holds(row: LedgerRow | undefined): boolean {
    return row?.status === "erased" && this.#active.has(row.erasedBy ?? "");
  }

  summary({ id, projectId, asset }: Pick<Summary, "id" | "projectId" | "asset">): string | undefined {
    return this.isEmpty
      ? undefined
      : (this.find("project", projectId) ?? this.find("event", id) ?? this.#person(asset?.value));
  }

  /** A finding about an erased person goes whole. Where one only mentions the address, that is replaced. */
  document(entry: Entry, projectId = entry.projectId ?? ""): Verdict {
    const byId = this.summary({ id: entry.id, projectId });
    if (byId) return { erasedBy: byId };
    if (this.#salts.person.length === 0 || !mentions(entry.json, this.#isErased)) return { entry };
    const document = objectOf(parseJson(entry.json));
    const own = objectOf(document.nordstellar);
    const detail = objectOf(own.detail);
    const consumer =
      own.type === "CONSUMER_CREDENTIAL"
        ? [detail.email, detail.username, detail.consumer, objectOf(document.user).email]
        : [];
    const subjects = [objectOf(own.asset).value, objectOf(detail.asset).value, ...consumer];
    const erasedBy = subjects.map((subject) => this.#person(subject)).find(Boolean);
    return erasedBy ? { erasedBy } : { entry: toEntry(this.redact(document)) };
  }

  /** The row without what is erased: itself if it has none. */
  row(row: LedgerRow, projectId: string, knownErasedBy?: string): LedgerRow {
    if (this.isEmpty || this.holds(row)) return row;
    const erasedBy = knownErasedBy ?? this.summary({ ...row.summary, id: row.id, projectId });
    const { id, date, fingerprint, revision, status, exposed = status === "delivered" } = row;
    if (erasedBy) return { id, date, fingerprint, revision, exposed, status: "erased", erasedBy };
    return row.summary && mentions(JSON.stringify(row), this.#isErased) ? this.redact(row) : row;
  }

  redact<Value>(value: Value): Value {
    return this.#salts.person.length > 0 ? eraseAddresses(value, this.#isErased) : value;
  }

  readonly #isErased = (address: string): boolean => this.find("person", address) !== undefined;

  #person(text: unknown): string | undefined {
    if (typeof text !== "string" || this.#salts.person.length === 0) return undefined;
    const [found] = findAddresses(text, this.#isErased);
    return found && this.find("person", found.address);
  }
}

/** The state's suppression list, as one run last read it. */
export class Suppressions {
  readonly stored: StateValue<Suppression[]>;
  #screen = new Screen([]);
  #text = "[]";

  constructor(state: State) {
    this.stored = storedSuppressions(state);
  }

  /** The same object for as long as the list stays the same. */
  get screen(): Screen {
    return this.#screen;
  }

  async read(): Promise<Screen> {
    return this.#follow((await this.stored.read()) ?? []);
  }

  async update(change: (list: Suppression[]) => Suppression[]): Promise<void> {
    const stored = await this.stored.update((list = []) => {
      const changed = change(list);
      return JSON.stringify(changed) === JSON.stringify(list) ? undefined : changed;
    });
    this.#follow(stored ?? []);
  }

  #follow(list: Suppression[]): Screen {
    const text = JSON.stringify(list);
    if (text !== this.#text) [this.#screen, this.#text] = [new Screen(list), text];
    return this.#screen;
  }
}
