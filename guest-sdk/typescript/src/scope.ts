// Options for every step and fact of a stretch of the deploy.

import type { ScopeOptions } from "./generated/catalogue";
import { OPTIONS } from "./generated/names";
import { all, checked } from "./steps";
import { kindOf } from "./text";
import { entriesOf } from "./values";

let current = new Map<string, unknown>();

/**
 * Calls `body` with these options in force: `scope({ sudo: true }, () => { … })`.
 *
 * A step's own options win; `env` and `when` add up.
 */
export function scope<T>(options: ScopeOptions, body: () => T): T {
  const [own, known] = [named(options, "a scope"), [...OPTIONS, "when"]];
  const unknown = [...own.keys()].find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw new TypeError(
      `a scope has no option \`${unknown}\`\nhint: choose from ${known.join(", ")}`,
    );
  }
  if (typeof body !== "function") throw new TypeError("a scope needs a function after its options");
  const outer = current;
  current = surround(own);
  try {
    const result = body();
    if (result instanceof Promise) {
      throw new TypeError(
        "a scope cannot return a promise: its options would end at the first `await`",
      );
    }
    return result;
  } finally {
    current = outer;
  }
}

/** The one object that `owner` takes. */
export function named(given: unknown, owner: string): Map<string, unknown> {
  if (typeof given !== "object" || given === null || Array.isArray(given)) {
    throw new TypeError(`${owner} takes an object, not \`${kindOf(given)}\``);
  }
  return new Map(entriesOf(given).map(([name, value]) => [String(name), value]));
}

/** `own`, over the options of the scopes around it. Null stands for leaving one out. */
export function surround(own: Map<string, unknown>): Map<string, unknown> {
  const options = new Map(current);
  for (const [name, value] of own) {
    const outer = options.get(name);
    if (value === null) continue;
    if (name === "when") {
      options.set(name, outer ? all(checked(outer), checked(value)) : checked(value));
    } else if (name === "env" && isMap(outer) && isMap(value)) {
      options.set(name, new Map([...entriesOf(outer), ...entriesOf(value)]));
    } else {
      options.set(name, value);
    }
  }
  return options;
}

function isMap(value: unknown): value is object {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
