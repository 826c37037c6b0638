"""Each host loops over its own list of users."""

from plan import host, server

for login in host.data["users"]:
    server.shell(f"echo {login}", name=f"Create {login} user on {host.name}")
