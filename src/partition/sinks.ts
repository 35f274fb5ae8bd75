import { type Archive, isArchive, type Sink } from "../destinations/sink.js";
import { BreachpipeError, SinkError, StateError, StopError } from "../errors.js";
import type { Root } from "../state/settings.js";
import { type RoutedSink, type SinkJob, sinkId } from "./job.js";

export const isRoutedSink = (sink: Sink | Archive | RoutedSink): sink is RoutedSink => "open" in sink;

/** One sink as one run uses it. */
export interface Target<Kind extends Sink | Archive = Sink | Archive> {
  /** Its name in the state. The routes of one location share it. */
  readonly id: string;
  readonly sink: Kind;
  /** Set once it has failed. The run then sends it nothing more. */
  failure?: BreachpipeError;
}

const isArchiveTarget = (target: Target): target is Target<Archive> => isArchive(target.sink);

/** Runs a call to the sink, and marks the sink as down if it is at fault. */
export async function using<Result>(target: Target, call: () => Promise<Result>): Promise<Result> {
  if (target.failure) throw target.failure;
  try {
    return await call();
  } catch (error) {
    if (!(error instanceof BreachpipeError) || error instanceof StopError || error instanceof StateError) throw error;
    target.failure ??= error;
    throw target.failure;
  }
}

/** Archives first. A sink that cannot be read back doubles what it gets again, so those go last. */
const writeOrder = ({ sink }: Target): number => (isArchive(sink) ? 0 : sink.lookup ? 1 : 2);

/** Where one project's findings go. */
export class ProjectSinks {
  /** In the order in which to write. */
  readonly targets: Target[];
  readonly archives: Target<Archive>[];

  constructor(
    targets: Target[],
    private readonly successors: Root["successors"] = {},
  ) {
    this.targets = targets.toSorted((a, b) => writeOrder(a) - writeOrder(b));
    this.archives = this.targets.filter(isArchiveTarget);
  }

  /** What stops all delivery: every archive is down, or there is none and any sink is. */
  get blockedBy(): BreachpipeError | undefined {
    if (this.archives.some(({ failure }) => !failure)) return undefined;
    return this.targets.find(({ failure }) => failure)?.failure;
  }

  /** The sink that the state names so. Format 1 stored addresses where we store ids. */
  named(stored: string | undefined): Target | undefined {
    return this.targets.find(({ id, sink }) => stored === id || stored === sink.name);
  }

  /** Today's ids for stored ones. A sink that was replaced gives its successors, and an unknown one stays as it is. */
  resolve(stored: string[]): string[] {
    return [...new Set(stored.flatMap((name) => this.named(name)?.id ?? this.successors[name] ?? name))];
  }
}

/** The job's sinks during one run. Each is opened and checked once, a routed one when it is first needed. */
export class Sinks {
  readonly isRouted: boolean;
  readonly #targets = new Map<string, Target>();
  readonly #checks = new Map<Target, Promise<void>>();

  constructor(
    private readonly job: SinkJob,
    private readonly root: { value: Root | undefined },
  ) {
    this.isRouted = job.sinks.some(isRoutedSink);
  }

  /** One error for each sink that is down. */
  get failures(): SinkError[] {
    return [...this.#targets.values()].flatMap(({ sink: { name }, failure }) =>
      failure ? new SinkError(failure.message.includes(name) ? failure.message : `${name}: ${failure.message}`) : [],
    );
  }

  isFailure(error: unknown): boolean {
    return [...this.#targets.values()].some(({ failure }) => failure && failure === error);
  }

  /** Those that all projects share. */
  get unrouted(): ProjectSinks {
    return new ProjectSinks(this.job.sinks.flatMap((sink) => (isRoutedSink(sink) ? [] : this.#target(sink, sink))));
  }

  /** What stops delivery for every project. */
  get blockedBy(): BreachpipeError | undefined {
    return this.isRouted ? undefined : this.unrouted.blockedBy;
  }

  /** Finds a misconfigured state or sink before a request is spent. A sink that has worked before may be down. */
  async check(signal: AbortSignal): Promise<void> {
    const checks = this.unrouted.targets.map((target) => this.#check(target, signal));
    for (const result of await Promise.allSettled([this.job.dryRun || this.job.state.check(), ...checks])) {
      if (result.status === "rejected") throw result.reason;
    }
  }

  /** Throws unless the run can go on without the sinks that failed their check. Call with the root read. */
  requireUsable(): void {
    const known = this.root.value?.settings.sinks ?? [];
    const neverWorked = [...this.#targets.values()].find(({ id, failure }) => failure && !known.includes(id));
    const failure = neverWorked?.failure ?? this.blockedBy;
    if (failure) throw failure;
  }

  routeOf(projectId: string): string {
    return this.job.routes?.[projectId] ?? this.root.value?.routes[projectId] ?? projectId;
  }

  /** For reading: nothing is sent. */
  async of(projectId: string): Promise<ProjectSinks> {
    const targets = this.job.sinks.map(async (given) =>
      this.#target(given, isRoutedSink(given) ? await given.open(this.routeOf(projectId)) : given),
    );
    return new ProjectSinks(await Promise.all(targets), this.root.value?.successors);
  }

  /** The archives of all these projects, each once. */
  async archivesOf(projectIds: Iterable<string>): Promise<Set<Target<Archive>>> {
    const archives = new Set(this.unrouted.archives);
    for (const id of this.isRouted ? projectIds : [])
      for (const archive of (await this.of(id)).archives) archives.add(archive);
    return archives;
  }

  /** For writing: each sink has been checked. Throws if the project's findings can go nowhere. */
  async ready(projectId: string, signal: AbortSignal): Promise<ProjectSinks> {
    const sinks = await this.of(projectId);
    await Promise.all(sinks.targets.map((target) => this.#check(target, signal)));
    if (sinks.blockedBy) throw sinks.blockedBy;
    return sinks;
  }

  #target(given: { name: string }, sink: Sink | Archive): Target {
    const target = this.#targets.get(sink.name) ?? { id: sinkId(this.job, given), sink };
    this.#targets.set(sink.name, target);
    return target;
  }

  #check(target: Target, signal: AbortSignal): Promise<void> {
    const check = async (): Promise<void> => {
      if (!this.job.dryRun) await unlessDown(target, () => target.sink.check(signal));
    };
    const checking = this.#checks.get(target) ?? check();
    this.#checks.set(target, checking);
    return checking;
  }
}

/** Like `using`, but gives undefined when the sink is down. */
export function unlessDown<Result>(target: Target, call: () => Promise<Result>): Promise<Result | undefined> {
  return using(target, call).catch((error: unknown) => {
    if (error !== target.failure) throw error;
    return undefined;
  });
}
