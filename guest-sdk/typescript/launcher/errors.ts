// Turns what nothing caught into the host's failure, at the user's file and line.

import { bridge, type Frame } from "../src/contract";
import { inspect } from "./console";
import { callPath } from "./places";

const MOST_FRAMES = 8;
const MOST_CAUSES = 4;

export function report(thrown: unknown): never {
  const path = thrown instanceof Error ? callPath(thrown) : [];
  const [first, ...rest] = headline(thrown).split("\n");
  const lines = [first, ...callers(path)];
  let cause = thrown;
  for (let count = 0; count < MOST_CAUSES && cause instanceof Error && "cause" in cause; count++) {
    cause = cause.cause;
    const at = cause instanceof Error ? callPath(cause).at(-1) : undefined;
    lines.push(`after ${headline(cause)}${at ? ` (${at.file}:${at.line})` : ""}`);
  }
  return bridge.runtime.fail([...lines, ...rest].join("\n").toWellFormed(), path);
}

function headline(thrown: unknown): string {
  if (!(thrown instanceof Error)) return `the deploy threw ${inspect(thrown)}`;
  return thrown.name === "Error" && thrown.message ? String(thrown.message) : String(thrown);
}

function callers(path: Frame[]): string[] {
  const outer = path.slice(0, -1).reverse();
  const lines = outer.slice(0, MOST_FRAMES).map((at) => `called from ${at.file}:${at.line}`);
  return outer.length > MOST_FRAMES ? [...lines, "and more calls"] : lines;
}
