"""SSH from the host to others."""

import shlex

from pyinfra.api.command import Call
from pyinfra.api.operation import Commands, mapped


def scan(hostname: str, port: int, force: bool) -> tuple[str, str | None]:
    """A command that adds a host's keys to known_hosts, and one that finds them there."""
    entry = shlex.quote(hostname if int(port) == 22 else f"[{hostname}]:{port}")
    file = '"$HOME/.ssh/known_hosts"'
    forget = f"{{ [ ! -e {file} ] || ssh-keygen -f {file} -R {entry}; }} && " if force else ""
    fetch = f'keys=$(ssh-keyscan -p {int(port)} -- {shlex.quote(hostname)}) && [ -n "$keys" ]'
    add = f'{fetch} && mkdir -p -m 700 "$HOME/.ssh" && {forget}printf "%s\\n" "$keys" >> {file}'
    return add, None if force else f"ssh-keygen -f {file} -F {entry}"


@mapped
def keyscan(hostname: str, force: bool = False, port: int = 22) -> Commands:
    add, find = scan(hostname, port, force)
    yield Call("server.shell", commands=add, unless=find)
