// Keeps the machine and the moment that built the interpreter out of every run.

function noSecureSource(): never {
  throw new Error(
    "a deploy has no secure randomness: it gives the same plan on every run\n" +
      "hint: make a secret with `plan secret generate`, or use `host.jitter` to spread hosts out",
  );
}

function noNetwork(): Promise<never> {
  return Promise.reject(new TypeError("a deploy has no network"));
}

/** A counter, put through MurmurHash3's final mix. The engine's own seed may be in the snapshot. */
function seededRandom(): () => number {
  let counter = 0;
  const word = (): number => {
    counter = (counter + 0x9e3779b9) | 0;
    const once = Math.imul(counter ^ (counter >>> 16), 0x85ebca6b);
    const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
    return (twice ^ (twice >>> 16)) >>> 0;
  };
  return () => (word() * 2 ** 21 + (word() >>> 11)) / 2 ** 53;
}

export function replace(target: object, values: object): void {
  for (const [name, value] of Object.entries(values)) {
    Object.defineProperty(target, name, { value, writable: true, configurable: true });
  }
}

export function isolate(): void {
  const timeOrigin = Date.now();
  replace(Math, { random: seededRandom() });
  replace(crypto, { getRandomValues: noSecureSource, randomUUID: noSecureSource });
  replace(crypto.subtle, { generateKey: noSecureSource });
  replace(performance, { timeOrigin, now: () => Date.now() - timeOrigin });
  replace(globalThis, { fetch: noNetwork });
}
