// Each host loops over its own list of users.

import { host, server } from "plan";

for (const login of host.require("users")) {
  server.shell({ name: `Create ${login} user on ${host.name}`, commands: `echo ${login}` });
}
