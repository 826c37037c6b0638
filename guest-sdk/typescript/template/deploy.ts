// Runs once for each host. Each call adds a step to that host's plan.

import { files, host, server } from "plan";

const folder = host.data.folder ?? "/tmp/hello-plan";

files.directory({ name: "Make a folder", path: folder });
const hello = files.put({
  name: "Write a greeting",
  dest: `${folder}/hello.txt`,
  content: `${host.require("greeting")}, ${host.name}\n`,
});
server.shell({
  name: "Read it, if it changed",
  commands: `cat ${folder}/hello.txt`,
  when: hello.changed,
});
