// Calling the modules that `plan.toml` lists, and writing one.

import { bridge } from "./contract";
import { encodeOptions, named } from "./scope";
import { Step } from "./steps";
import { checkedText } from "./text";
import { decode, encode } from "./values";

/** A step that stands for all that a module emitted, with the value that it returned. */
export class Called<T> extends Step {
  constructor(
    handle: number,
    readonly value: T,
  ) {
    super(handle);
  }
}

/** Options such as `sudo` and `when` go beside the arguments, and surround every step. */
export const modules = {
  /** `modules.call("nginx.site", { domain: "example.com" })` */
  call<T = unknown>(operation: string, given: object = {}): Called<T> {
    const owner = checkedText(operation, "the name of a module's operation");
    const args = named(given, owner);
    const options = encodeOptions(new Map([["when", args.get("when") ?? null]]), owner);
    args.delete("when");
    const [value, handle] = bridge.modules.call(
      owner,
      encode(args, owner),
      options,
      bridge.callPath(),
    );
    return new Called(handle, decode(value) as T);
  },

  /** `modules.fact<string[]>("users.present_users")` */
  fact<T = unknown>(name: string, given: object = {}): T {
    const owner = checkedText(name, "the name of a module's fact");
    const args = encode(named(given, owner), owner);
    return decode(bridge.modules.fact(owner, args, [], bridge.callPath())) as T;
  },
};

export interface Parameter {
  /** Such as `text` or `list of integer`. */
  type: string;
  doc?: string;
  /** Without one, the argument is required. */
  default?: unknown;
}

/** An operation or a fact of a module. */
export interface ModuleFunction {
  doc?: string;
  args?: Record<string, Parameter>;
  /** Gets every argument, checked and with the defaults filled in. */
  run(args: never): unknown;
}

export interface Module {
  /** Deploys call it by this name, unless `plan.toml` gives it another. */
  name: string;
  version?: string;
  doc?: string;
  /** It has the keys of an `allow` table. */
  needs?: Record<string, string[] | boolean>;
  operations?: Record<string, ModuleFunction>;
  facts?: Record<string, ModuleFunction>;
}

interface Request {
  kind: string;
  name: string;
  args: never;
}

/** Makes the program a module. Call it once, after all that its functions use is defined. */
export function serve(module: Module): void {
  const request = decode(bridge.invocation.request()) as Request | undefined;
  if (request === undefined) {
    throw new Error(
      "this is a module, not a deploy\nhint: add it with `plan module add`, and call it",
    );
  }
  const functions = request.kind === "fact" ? module.facts : module.operations;
  const value =
    request.kind === "describe"
      ? { ...module, operations: describe(module.operations), facts: describe(module.facts) }
      : functions?.[request.name]?.run(request.args);
  bridge.invocation.respond(encode(new Map([["value", value ?? null]]), "the module"));
}

function describe(functions: Record<string, ModuleFunction> = {}): object[] {
  return Object.entries(functions).map(([name, { doc, args = {} }]) => ({
    name,
    doc,
    args: Object.entries(args).map(([name, parameter]) => ({ ...parameter, name })),
  }));
}
