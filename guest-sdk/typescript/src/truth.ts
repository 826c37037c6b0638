// Every object is true, and none can object to that. So a condition reads the code around its use.

/**
 * `after` starts somewhere before the use, in the same statement: the engine knows no better.
 * Where that leaves doubt, the answer is no.
 */
export function isTakenForBoolean(property: string, before: string, after: string): boolean {
  const statement = after.split(";", 1)[0] ?? "";
  const [use, another] = statement.matchAll(new RegExp(`\\.\\s*${property}(?![\\w$])\\s*`, "g"));
  if (use === undefined) return false;
  const left = before + statement.slice(0, use.index);
  const right = statement.slice(use.index + use[0].length);
  if (/^(\|\||&&)/.test(right)) return true;
  if (right.startsWith(")") && /\b(if|while)\s*$/.test(left.slice(0, opening(left)))) return true;
  if (another !== undefined || right.startsWith(".")) return false;
  return /^\?(?![.?])/.test(right) || withoutOperand(left).endsWith("!");
}

/** Where the innermost bracket that is still open at the end of `code` is. */
function opening(code: string): number {
  let depth = 0;
  for (let at = code.length - 1; at >= 0; at--) {
    if (")]}".includes(code.charAt(at))) depth++;
    else if ("([{".includes(code.charAt(at)) && depth-- === 0) return at;
  }
  return 0;
}

/** Takes something like `steps[0].inner()` off the end. */
function withoutOperand(code: string): string {
  let end = code.length;
  while (end > 0 && /[\w$.)\]]/.test(code.charAt(end - 1))) {
    end = ")]".includes(code.charAt(end - 1)) ? opening(code.slice(0, end - 1)) : end - 1;
  }
  return code.slice(0, end);
}
