import { join, sep } from "node:path";
import { UsageError } from "../errors.js";
import { elasticLocation, folderLocation, type Location, type StateLocation, s3Location } from "./location.js";

const STATE_INDEX_PREFIX = "state-breachpipe-";

export interface StatePlace {
  location: StateLocation;
  /** The name of the sink whose default place this is. */
  beside?: string;
}

export function canHoldState(location: Location): location is StateLocation {
  return location.kind !== "splunk" && location.kind !== "stdout";
}

/** One server answers to both product names. */
const identity = (location: Location): string => location.name.replace(/^opensearch\+/, "elasticsearch+");
const same = (one: Location, other: Location): boolean => identity(one) === identity(other);

export function requireSinks(sinks: Location[] = []): Location[] {
  if (sinks.length === 0) {
    throw new UsageError("Say where the findings go: pass --sink with a folder or a URL, or set BREACHPIPE_SINK.");
  }
  const repeated = sinks.find((sink, index) => sinks.slice(0, index).some((earlier) => same(earlier, sink)));
  if (repeated) throw new UsageError(`The sink ${repeated.name} is given twice. Remove one.`);
  return sinks;
}

function placeBeside(sink: StateLocation): StateLocation {
  if (sink.kind === "folder") return folderLocation(join(sink.path, "state"));
  if (sink.kind === "s3") return s3Location(sink.bucket, `${sink.prefix}state/`);
  return elasticLocation(sink.kind, sink.url, STATE_INDEX_PREFIX + sink.index);
}

/** Where the state lives, given `--sink` and `--state`. The `source` of a replay was a sink once. */
export function statePlace(sinks: Location[] = [], state?: StateLocation, source?: Location): StatePlace {
  const holders = sinks.filter(canHoldState);
  const location = state
    ? namedPlace(state, source ? [...holders, source] : holders)
    : placeBeside(onlyHolder(holders, sinks));
  const host = holders.find((sink) => `${location.name}/`.replaceAll(sep, "/").startsWith(eventsPrefix(sink)));
  if (host) {
    throw new UsageError(`The state would lie among the documents of ${host.name}. Pass --state with another place.`);
  }
  return { location, beside: holders.find((sink) => same(placeBeside(sink), location))?.name };
}

const eventsPrefix = (sink: StateLocation): string => `${sink.name.replaceAll(sep, "/")}/events/`;

function namedPlace(state: StateLocation, holders: Location[]): StateLocation {
  const needsPrefix = "index" in state && !state.index.startsWith(STATE_INDEX_PREFIX);
  return needsPrefix || holders.some((sink) => same(sink, state)) ? placeBeside(state) : state;
}

function onlyHolder([first, ...others]: StateLocation[], sinks: Location[]): StateLocation {
  if (sinks.length === 0) throw new UsageError("Say where the state is: pass the job's --sink, or its --state.");
  if (!first) {
    throw new UsageError(
      "Splunk and standard output cannot hold the state. Pass --state with a folder, S3 or an index.",
    );
  }
  if (others.length > 0) {
    throw new UsageError(
      `Several sinks could hold the state. Choose the one that earlier runs used, if any, as in --state ${first.name}`,
    );
  }
  return first;
}
