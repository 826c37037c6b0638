/**
 * Write deploys for `plan` in TypeScript or JavaScript.
 *
 * ```ts
 * import { files, host, server } from "plan";
 *
 * const motd = files.put({ dest: "/etc/motd", content: `This is ${host.name}\n` });
 * server.shell({ commands: "wall < /etc/motd", when: motd.changed });
 * ```
 *
 * The deploy runs once for each host. Calling an operation adds a step to that host's plan.
 *
 * @module
 */

export { fact, operation } from "./src/calls";
export * from "./src/generated/operations";
export { type Host, type HostData, host, inventory } from "./src/inventory";
export {
  type Called,
  type Module,
  type ModuleFunction,
  modules,
  type Parameter,
  serve,
} from "./src/modules";
export { fail, log, now, project, section } from "./src/runtime";
export { scope } from "./src/scope";
export { compose, type Secret } from "./src/secrets";
export { all, any, type Condition, not, type Step } from "./src/steps";
