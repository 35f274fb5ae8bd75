import { StateError } from "../errors.js";

export function isKey(text: string): boolean {
  return /^[a-z0-9-]+(\/[a-z0-9-]+)*$/.test(text);
}

/** Keys come back from stored values, and become paths. */
export function checkedKey(key: string, store: string): string {
  if (isKey(key)) return key;
  throw new StateError(`${JSON.stringify(key)} is no key of the state in ${store}. Restore the state.`);
}
