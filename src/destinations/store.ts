export interface Stored {
  text: string;
  /** Opaque. It changes whenever the text does. */
  version: string;
}

/**
 * Small versioned values: JSON text of up to a few megabytes. A key is lower-case letters, digits and hyphens, in parts
 * joined by slashes, and is never a folder of another key. Opening a store, `get` and `list` create nothing.
 */
export interface StateStore {
  /** The location, safe to print. */
  readonly name: string;
  /** Proves that conditional writes work here and prepares for them. Throws an error that says what to do instead. */
  check(): Promise<void>;
  /** The newest value, at once after any writer's `put`. */
  get(key: string): Promise<Stored | undefined>;
  /**
   * Durably stores the text if the key is at `version`, or is new when that is undefined, and gives the new version.
   * Undefined means that the condition failed. Both that and an error may follow a write that did take effect.
   */
  put(key: string, text: string, version: string | undefined): Promise<string | undefined>;
  /** Only for keys that are never written again. A missing key is no error. */
  delete(key: string): Promise<void>;
  /** The keys under a prefix that is empty or ends in a slash. It may lag, so correctness never depends on it. */
  list(prefix: string): AsyncIterable<string>;
  close(): Promise<void>;
}
