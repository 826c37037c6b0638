// Uses every feature of the contract. It must give the same steps as its twin in Rust.

import {
  all,
  any,
  compose,
  fact,
  facts,
  fail,
  files,
  host,
  inventory,
  log,
  not,
  now,
  operation,
  project,
  scope,
  section,
  server,
} from "plan";

declare module "plan" {
  interface HostData {
    port: number;
  }
}

const mistakes: Record<string, () => unknown> = {
  fail: () => fail("no such luck"), // mistake: fail
  crash() {
    throw new RangeError("no such luck"); // mistake: crash
  },
  data: () => host.require("absent"), // mistake: data
  secret: () => `${host.secret("token")}`, // mistake: secret
  typed: () => files.directory({ path: "d", mode: "rwx" }), // mistake: typed
  untyped: () => operation("files.directory", { onwer: "x" }), // mistake: untyped
};

/** Puts what the deploy saw into a step's name, and so into its id. */
function say(...words: unknown[]): void {
  server.shell({ name: words.join(" "), commands: "true" });
}

function readInventory(): void {
  section("Inventory");
  const { data, groups } = host;
  say("host", host.name, "in", groups);
  say("web", groups.includes("web"), "db", groups.includes("db"));
  say("data", data.title, data.port + data.offset, data.ratio, data.debug);
  say("tags", data.tags, "hard", data.limits.hard);
  say("absent", data.absent ?? 7);
  say("all data", { ...data }.port);
  say("hosts", inventory.hosts().length, "unknown", inventory.hosts("unknown").length);
  for (const other of inventory.hosts("db")) {
    say("other", other.name, "in", other.groups, "on", other.require("port"));
  }
  say("named", inventory.host("db-2").data.port);
  say("jitter", host.jitter(1000));
}

function readFacts(): void {
  section("Facts");
  say("os", facts.server.os());
  const seed = facts.files.stat({ path: "seed/link", follow: true });
  say("stat", seed?.kind, seed?.mode, seed?.size);
  say("link", facts.files.stat({ path: "seed/link" })?.target);
  say("missing", facts.files.stat({ path: "missing" }) === null);
  say("entries", facts.files.entries({ path: "seed" }));
  files.put({ dest: "copy", content: facts.files.contents({ path: "seed/bytes" }) });
  const output = facts.server.command({ command: "echo $KEY=42; exit 3", env: { KEY: "answer" } });
  const [key, value] = output.stdout.trim().split("=");
  say(`command ${key} is ${value}, status ${output.status}`);
  say("untyped", fact("files.sha256", { path: "seed/bytes" }));
}

function passArguments(): void {
  section("Arguments");
  files.directory({ path: "app", mode: "750" });
  files.directory({ path: "app/same", present: true, recursive: false });
  files.file({ path: "app/gone", present: false });
  files.put({ dest: "app/motd", src: "files/motd", mode: "0640" });
  files.put({ dest: "app/empty", content: "" });
  files.put({ dest: "app/caf\udce9", content: Uint8Array.of(0, 255, 10), name: "Bytes" });
  files.link({ path: "app/current", target: "motd" });
  files.line({ path: "app/lines", line: "a = 1", pattern: "^a =" });
  files.block({ path: "app/lines", content: "b = 2\n", marker: "; {mark}" });
  files.replace({ path: "app/lines", replace: "", find: " = 2" });
  files.sync({ src: "files/tree", dest: "app/tree", exclude: ["*.tmp", "*.bak"], delete: true });
  const vars = {
    title: "naïve ☃",
    port: 80,
    ratio: 1.5,
    debug: false,
    nothing: null,
    tags: ["x", "y"],
    nested: new Map([["depth", 2n]]),
    limits: host.data.limits,
  };
  files.template({ src: "files/app.conf.j2", dest: "app/app.conf", vars });
  server.shell({
    commands: ["cat > input", "exit 3"],
    chdir: "app",
    stdin: "fed\n",
    success_exit_codes: [0, 3],
    timeout: 90.5,
    retries: 2,
    retry_delay: 0,
    sudo: false,
  });
  operation("files.directory", { path: "app/untyped", mode: "700", retries: 1, name: "Untyped" });
}

function conditions(): void {
  section("Conditions");
  const made = files.file({ path: "made" });
  const kept = files.directory({ path: "seed" });
  const broken = server.shell({ commands: "false", ignore_errors: true });
  say("will change", made.willChange, kept.willChange);
  for (const [name, when] of Object.entries({
    changed: made.changed,
    unchanged: kept.changed,
    succeeded: kept.succeeded,
    failed: broken.failed,
    not: not(broken.failed),
    any: any([kept.changed]).or(made.changed),
    all: all(kept.changed).and(made.changed),
  })) {
    server.shell({ commands: "true", name, when });
  }
  scope({ when: kept.changed }, () => {
    server.shell({ commands: "true", name: "outer fails", when: made.changed });
    // A fact is read whatever the scope's condition.
    say("scoped os", facts.server.os());
  });
  scope({ when: made.changed }, () => {
    server.shell({ commands: "true", name: "inner fails", when: kept.changed });
    server.shell({ commands: "true", name: "both hold", when: broken.failed });
  });
}

function scopes(): void {
  section("Scopes");
  scope({ env: { A: "outer", B: "outer" }, retries: 1, ignore_errors: true }, () => {
    scope({ env: { B: "inner", C: "inner" }, timeout: 60 }, () => {
      server.shell({ commands: "echo $A $B $C > scoped", env: { C: "own" } });
      server.shell({ commands: "true", name: "own options win", retries: 0, ignore_errors: false });
      say("scoped fact", facts.server.command({ command: "printf $A-$B" }).stdout);
    });
    say("outer scope");
  });
  say("no scope");
}

function secrets(): void {
  const token = host.secret("token");
  files.put({ dest: "secret-put", content: compose`url=${token.encoded("url")}\n` });
  files.template({ src: "files/secret.j2", dest: "secret-template", vars: { token } });
  const commands = "{ printf '%s, ' \"$TOKEN\"; cat; } > secret-shell";
  server.shell({ commands, env: { TOKEN: token }, stdin: token });
}

function runtime(): void {
  section("Runtime");
  say("now", Math.floor(now().getTime() / 1000));
  say("read", project.readText("files/motd").trim());
  say("listed", project.entries("files"));
  try {
    project.readBytes("files/missing");
  } catch {
    say("unreadable true");
  }
  log.debug("a debug line");
  log.info("an info line");
  log.warning("a warning"); // the warning
}

if ("mistake" in host.data) {
  mistakes[host.data.mistake]?.();
} else {
  readInventory();
  readFacts();
  passArguments();
  conditions();
  scopes();
  secrets();
  runtime();
}
