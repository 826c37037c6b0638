// Reports what could differ between runs, and what it can reach beyond its project.

import { host, project, server } from "plan";

function say(name: string): void {
  server.shell({ name, commands: "true" });
}

async function reached(attempt: () => unknown): Promise<string> {
  try {
    return (await attempt()) === undefined ? "nothing" : "reached";
  } catch {
    return "nothing";
  }
}

say(`time ${Math.floor(Date.now() / 1000)}`);
say(`random ${Math.random()} ${performance.now()}`);
say(`order ${[...new Set(Array.from({ length: 20 }, (_, number) => String(number)))].join(",")}`);

const node = globalThis as { process?: { env: Record<string, string> } };
say(`network ${await reached(() => fetch(`http://127.0.0.1:${host.require("port")}/`))}`);
say(`environment ${await reached(() => node.process?.env.PLAN_CONFORMANCE)}`);
say(`outside ${await reached(() => project.readBytes(host.require("outside")))}`);
