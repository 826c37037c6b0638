// Sends `console` to the deploy's log, in order and with the user's line.

import { bridge, type Level } from "../src/contract";
import { callPath } from "./places";

const DEEPEST = 6;

export function inspect(value: unknown, above: unknown[] = []): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "function") return `[Function ${value.name}]`;
  if (typeof value !== "object" || value === null) return String(value);
  if (value instanceof Date) return value.toJSON() ?? "Invalid Date";
  if (value instanceof Error || value instanceof RegExp || value instanceof URL)
    return String(value);
  if (above.includes(value)) return "[Circular]";
  if (above.length >= DEEPEST) return "…";
  const inner = (item: unknown): string => inspect(item, [...above, value]);
  if (Array.isArray(value) || value instanceof Set || value instanceof Uint8Array) {
    return `[${Array.from<unknown>(value).map(inner).join(", ")}]`;
  }
  const entries: [unknown, unknown][] = value instanceof Map ? [...value] : Object.entries(value);
  const parts = entries.map(([key, item]) => `${plain(key)}: ${inner(item)}`);
  return parts.length > 0 ? `{ ${parts.join(", ")} }` : "{}";
}

function plain(value: unknown): string {
  return typeof value === "string" ? value : inspect(value);
}

function format(values: unknown[]): string {
  const [first, ...rest] = values;
  if (typeof first !== "string" || rest.length === 0) return values.map(plain).join(" ");
  const filled = first.replace(/%[%sdifjoO]/g, (mark) => {
    if (mark === "%%") return "%";
    return rest.length > 0 ? plain(rest.shift()) : mark;
  });
  return [filled, ...rest.map(plain)].join(" ");
}

export function installConsole(): void {
  const at =
    (level: Level) =>
    (...values: unknown[]): void =>
      bridge.runtime.log(level, format(values).toWellFormed(), callPath(new Error()));
  const [debug, info, warn] = [at("debug"), at("info"), at("warning")];
  const assert = (holds: unknown, ...values: unknown[]): void => {
    if (!holds) warn("Assertion failed", ...values);
  };
  Object.assign(console, { debug, trace: debug, log: info, info, dir: info, table: info });
  Object.assign(console, { warn, error: warn, assert });
}
