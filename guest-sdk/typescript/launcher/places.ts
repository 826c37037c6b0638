// From places in the bundle back to the user's files.

import { bridge, type Frame } from "../src/contract";
import { strictText } from "../src/text";

/** What stacks call the bundle. */
export const DEPLOY = "plan-deploy";

const read = (name: string): string => strictText(bridge.project.read(`bundle:${name}`));

export const source = read("deploy");

/** A line and a column of the bundle, each from 1. */
type Position = [number, number];

// The first line lists the files. Each other is a line of the bundle, as a list of its segments:
// a column, and then, if the segment is the user's, a file, a line and a column there.
const [names = "[]", ...rows] = read("places").split("\n");
const files: string[] = JSON.parse(names);
const segments: number[][][] = [];

function locate([line, column]: Position): Frame | undefined {
  segments[line] ??= JSON.parse(rows[line - 1] ?? "[]");
  const segment = segments[line]?.findLast(([start = 0]) => start <= column);
  const [, file = -1, userLine = 0, userColumn = 0] = segment ?? [];
  const name = files[file];
  return name === undefined ? undefined : { file: name, line: userLine, column: userColumn };
}

const IN_STACK = new RegExp(`@${DEPLOY}:(\\d+):(\\d+)$`, "gm");

/** Innermost first. */
function positions(error: Error): Position[] {
  // An async function that esbuild has rewritten would be there twice.
  const stack = String(error.stack).replace(/^__async@.*\n.*$/gm, "");
  return Array.from(stack.matchAll(IN_STACK), (at) => [Number(at[1]), Number(at[2])]);
}

/** The user's calls that led to an error being made, outermost first. */
export function callPath(error: Error): Frame[] {
  const all = positions(error);
  // What fails to parse has a place, but no stack.
  if (all.length === 0 && "lineNumber" in error && "columnNumber" in error) {
    all.push([Number(error.lineNumber), Number(error.columnNumber)]);
  }
  return all.flatMap((position) => locate(position) ?? []).reverse();
}

let lines: string[] | undefined;

export function surroundings(): [string, string] {
  const position = positions(new Error()).find(locate);
  if (position === undefined) return ["", ""];
  const [line, column] = position;
  lines ??= source.split("\n");
  const [above = "", here = "", below = ""] = [line - 2, line - 1, line].map((at) => lines?.[at]);
  return [above + here.slice(0, column - 1), here.slice(column - 1) + below];
}
