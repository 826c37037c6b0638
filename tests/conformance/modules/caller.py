from plan import modules, scope, server

with scope(retries=2):
    made = modules.m.run(steps=[{"op": "files.directory", "path": "made"}], name="Mine", timeout=9)
    modules.m.facts.look(steps=[])
typed = modules.m.typed(port=80, when=made.changed)
server.shell(f"echo {typed.value['port']}", when=made.changed)
