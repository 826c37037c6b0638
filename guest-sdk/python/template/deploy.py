"""Runs once for each host. Each call adds a step to that host's plan."""

from plan import files, host, server

folder = host.data.get("folder", "/tmp/hello-plan")

files.directory(folder, name="Make a folder")
hello = files.put(
    f"{folder}/hello.txt", content=f"{host.data.greeting}, {host.name}\n", name="Write a greeting"
)
server.shell(f"cat {folder}/hello.txt", name="Read it, if it changed", when=hello.changed)
