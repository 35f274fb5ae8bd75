import { type Environment, readVariable, SECRET_NAMES } from "./credentials.js";
import { type Layer, splitCommas } from "./given.js";
import { variableOf } from "./option.js";
import { OPTION_NAMES, optionOf } from "./options.js";
import { nearest } from "./suggest.js";

const PREFIX = "BREACHPIPE_";

/** Kubernetes describes each Service of the namespace in variables, and one may be called breachpipe. */
function isInjected(variable: string, text: string): boolean {
  return /_SERVICE_(HOST|PORT)|_PORT_\d+_/.test(variable) || (variable.endsWith("_PORT") && /^\w+:\/\//.test(text));
}

export function readVariables(env: Environment): Layer {
  const layer: Layer = new Map();
  for (const name of OPTION_NAMES) {
    const where = variableOf(name);
    const text = readVariable(env, where);
    if (text === undefined || isInjected(where, text)) continue;
    layer.set(name, { where, texts: optionOf(name).repeatable ? splitCommas(text) : [text] });
  }
  return layer;
}

/** A warning for each variable that is nearly one of ours. */
export function nearMisses(env: Environment): string[] {
  const secrets = SECRET_NAMES.flatMap((name) => [name, `${name}File`]);
  const known = [...OPTION_NAMES, ...secrets].map((name) => variableOf(name).slice(PREFIX.length));
  return Object.keys(env).flatMap((variable) => {
    const text = variable.toUpperCase().startsWith(PREFIX) && readVariable(env, variable);
    const name = variable.slice(PREFIX.length);
    if (!text || isInjected(variable, text) || (variable.startsWith(PREFIX) && known.includes(name))) return [];
    const meant = nearest(name, known);
    return meant ? [`${variable} is not known, and is ignored. Did you mean ${PREFIX}${meant}?`] : [];
  });
}
