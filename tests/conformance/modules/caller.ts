import { modules, scope, server } from "plan";

const made = scope({ retries: 2 }, () => {
  modules.fact("m.look", { steps: [] });
  const steps = [{ op: "files.directory", path: "made" }];
  return modules.call("m.run", { steps, name: "Mine", timeout: 9 });
});
const typed = modules.call<{ port: number }>("m.typed", { port: 80, when: made.changed });
server.shell({ commands: `echo ${typed.value.port}`, when: made.changed });
