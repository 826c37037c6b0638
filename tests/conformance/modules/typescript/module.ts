import { facts, fail, files, serve } from "plan";

interface Greeting {
  path: string;
  names: string[];
  word: string;
  mode: string | null;
}

serve({
  name: "greeter",
  version: "1.0",
  doc: "Greets.",
  needs: { operations: ["files.template"], facts: ["server.os"], write: ["/"], local: true },
  operations: {
    greet: {
      doc: "Writes a greeting.",
      args: {
        path: { type: "path", doc: "Where to." },
        names: { type: "list of text" },
        word: { type: "one of Hello, Bye", default: "Hello" },
        mode: { type: "mode", default: null },
      },
      run({ path, names, word, mode }: Greeting) {
        if (names.length === 0) fail("nobody to greet");
        files.template({ src: "templates/greeting.j2", dest: path, vars: { word, names }, mode });
        return names.length;
      },
    },
  },
  facts: { system: { run: () => facts.server.os() } },
});
