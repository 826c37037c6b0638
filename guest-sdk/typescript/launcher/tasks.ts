// Waits for all that a deploy starts. A step or an error that came after its last line would
// otherwise be lost, and the plan would be short without a word.

import { replace } from "./isolation";

const NativePromise = Promise;
const nativeTimeout = setTimeout;

const unhandled = new Map<object, unknown>();
const handled = new WeakSet<object>();
let isWatching = false;

/** The engine reports no rejections. esbuild rewrites async functions so that they make these. */
class WatchedPromise<T> extends NativePromise<T> {
  constructor(executor: ConstructorParameters<typeof Promise<T>>[0]) {
    super(executor);
    // Watching makes a promise too.
    if (isWatching) return;
    isWatching = true;
    super.then(undefined, (reason) => unhandled.set(this, reason));
    isWatching = false;
  }

  // biome-ignore lint/suspicious/noThenProperty: it is a promise
  override then<A = T, B = never>(
    fulfilled?: ((value: T) => A | PromiseLike<A>) | null,
    rejected?: ((reason: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    handled.add(this);
    return super.then(fulfilled, rejected);
  }

  static override [Symbol.hasInstance](value: unknown): boolean {
    return value instanceof NativePromise;
  }
}

interface Timer {
  due: number;
  every: number | undefined;
  run: () => void;
}

const timers = new Map<number, Timer>();
let lastTimer = 0;

function starter(repeats: boolean) {
  return (callback: (...values: unknown[]) => void, delay = 0, ...values: unknown[]): number => {
    const wait = Math.max(Math.trunc(delay) | 0, 0);
    const every = repeats ? Math.max(wait, 1) : undefined;
    timers.set(++lastTimer, { due: Date.now() + wait, every, run: () => callback(...values) });
    return lastTimer;
  };
}

/** It moves the sandbox's clock, and returns at once. Every pending reaction runs first. */
function sleep(milliseconds: number): Promise<void> {
  return new NativePromise((wake) => nativeTimeout(wake, milliseconds));
}

export async function settle(
  report: (thrown: unknown) => never,
  deploy: () => Promise<void>,
): Promise<void> {
  const clear = (id: number): void => void timers.delete(id);
  replace(WatchedPromise, { name: "Promise" });
  replace(globalThis, {
    Promise: WatchedPromise,
    setTimeout: starter(false),
    setInterval: starter(true),
    clearTimeout: clear,
    clearInterval: clear,
    queueMicrotask: (callback: () => void) =>
      void NativePromise.resolve().then(callback).catch(report),
  });
  let isFinished = false;
  try {
    deploy().then(() => {
      isFinished = true;
    }, report);
    do {
      await sleep(0);
      for (const [promise, reason] of unhandled) if (!handled.has(promise)) report(reason);
      unhandled.clear();
    } while (await runNextTimer());
  } catch (thrown) {
    report(thrown);
  }
  if (!isFinished) report(new Error("the deploy awaits a promise that nothing will settle"));
}

async function runNextTimer(): Promise<boolean> {
  if (timers.size === 0) return false;
  const [id, timer] = [...timers].reduce((first, next) =>
    next[1].due < first[1].due ? next : first,
  );
  await sleep(timer.due - Date.now());
  if (timer.every === undefined) timers.delete(id);
  else timer.due += timer.every;
  timer.run();
  return true;
}
