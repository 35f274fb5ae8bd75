/** A credential. It is a function so that no log line or JSON dump can show it by accident. */
export interface Secret {
  value(): string;
  /** Reads the secret's file again, after a 401. */
  reload(): void;
}

export function fixedSecret(value: string): Secret {
  return { value: () => value, reload() {} };
}
