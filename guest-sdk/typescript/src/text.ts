// Paths and contents need not be UTF-8. As in Python, a byte that is not is held in a string as a
// lone surrogate from U+DC80 to U+DCFF, so that it reaches an operation unchanged.

const ESCAPE = 0xdc00;
const decoder = new TextDecoder("utf-8", { ignoreBOM: true, fatal: true });

/** Throws if it is not UTF-8. */
export function strictText(bytes: Uint8Array): string {
  return decoder.decode(bytes);
}

export function toText(bytes: Uint8Array): string {
  const parts: string[] = [];
  for (let at = 0; at < bytes.length; ) {
    const first = bytes[at] ?? 0;
    const length = first < 0x80 ? 1 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    const point =
      length === 1 ? first : codePoint(first, bytes.subarray(at + 1, at + length), length);
    parts.push(String.fromCodePoint(point ?? ESCAPE + first));
    at += point === undefined ? 1 : length;
  }
  return parts.join("");
}

function codePoint(first: number, rest: Uint8Array, length: number): number | undefined {
  if (first < 0xc2 || first > 0xf4 || rest.length < length - 1) return undefined;
  if (rest.some((byte) => byte >> 6 !== 2)) return undefined;
  const point = rest.reduce((sum, byte) => (sum << 6) | (byte & 0x3f), first & (0x7f >> length));
  const least = length === 2 ? 0x80 : length === 3 ? 0x800 : 0x10000;
  return point >= least && point <= 0x10ffff && point >> 11 !== 0x1b ? point : undefined;
}

/** Undefined if it has a lone surrogate that stands for no byte. */
export function toBytes(text: string): Uint8Array | undefined {
  const bytes: number[] = [];
  const encoder = new TextEncoder();
  for (const character of text) {
    const code = character.charCodeAt(0);
    if (code < 0x80) bytes.push(code);
    else if (character.isWellFormed()) bytes.push(...encoder.encode(character));
    else if (code >= ESCAPE + 0x80 && code <= ESCAPE + 0xff) bytes.push(code - ESCAPE);
    else return undefined;
  }
  return Uint8Array.from(bytes);
}

export function kindOf(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  return typeof value === "object" ? (value.constructor?.name ?? "object") : typeof value;
}

/** Plain JavaScript has no type checker to see to this. */
export function checkedText(value: unknown, what: string): string {
  if (typeof value !== "string") {
    throw new TypeError(`${what} must be text, not \`${kindOf(value)}\``);
  }
  return value.toWellFormed();
}
