"""SSH from the host to others."""

from pyinfra.api.command import Call
from pyinfra.api.operation import Commands, mapped


@mapped
def keyscan(hostname: str, force: bool = False, port: int = 22) -> Commands:
    yield Call("server.known_host", hostname=hostname, port=int(port), force=bool(force))
