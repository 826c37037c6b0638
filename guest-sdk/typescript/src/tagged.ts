/** A value that only `plan` can read. It may be passed on, but has no text. */
export class Tagged {
  constructor(
    readonly tag: string,
    readonly inner: unknown,
  ) {}

  [Symbol.toPrimitive](): never {
    throw new TypeError(
      this.tag === "unavailable"
        ? `this value is unavailable: ${this.inner}`
        : `a \`${this.tag}\` value can only be passed to an operation`,
    );
  }

  toJSON(): never {
    return this[Symbol.toPrimitive]();
  }
}
