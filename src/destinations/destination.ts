import type { Option } from "../config/option.js";
import { UsageError } from "../errors.js";
import type { Connection } from "./connection.js";
import type { Archive, Sink } from "./sink.js";
import type { StateStore } from "./store.js";

/** Stands for a project's route, in the part of a location where its destination allows that. */
export const ROUTE = "{project}";

/** Where a placeholder is not replaced, all projects would land in one place. A URL's path has it escaped. */
export function refuseRouteIn(address: string): void {
  if (/(\{|%7B)project(\}|%7D)/.test(address)) {
    throw new UsageError(`${ROUTE} may stand in the name of the index, but not in the server's address.`);
  }
}

export interface Place {
  /** The key of its row in the table. */
  kind: string;
  /** The canonical form, safe to print. The state stores it, so the name of a place never changes. */
  name: string;
}

/**
 * What the `index.ts` of a destination's folder exports. Every command loads that file, so it imports its client only
 * when it opens something. Opening creates nothing and sends nothing.
 */
export interface Destination<Location extends Place = Place> {
  /** How a location is written, for the help and for errors. */
  FORM: string;
  OPTIONS: Record<string, Option>;
  /** The help for each secret, by the name of its variable in camel case. */
  SECRETS: Record<string, string>;
  /** Undefined for another destination's form. An error never quotes the text, which may hold a password. */
  parse(text: string): Location | undefined;
  openSink(location: Location, connection: Connection): Promise<Sink | Archive>;
  /** What two names of one place share, where names can differ. */
  identity?(location: Location): string;
  /** True when its sink is an Archive. */
  IS_ARCHIVE?: boolean;

  /** Absent where the state cannot be kept. */
  openStore?(location: Location, connection: Connection): Promise<StateStore>;
  /** The state's default place beside a sink. */
  stateBeside?(sink: Location): Location;
  /** The state's place when `--state` names this location, if that is another. */
  stateNamed?(location: Location): Location;
}
