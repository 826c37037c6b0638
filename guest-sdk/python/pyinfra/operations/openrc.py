"""OpenRC's services."""

from pyinfra.api.operation import Commands, mapped
from pyinfra.operations._services import control


@mapped
def service(
    service: str,
    running: bool | None = True,
    restarted: bool = False,
    reloaded: bool = False,
    command: str | None = None,
    enabled: bool | None = None,
    runlevel: str = "default",
) -> Commands:
    wanted = (service, running, restarted, reloaded, command, enabled)
    yield from control("openrc.service", "rc-service {} {}".format, *wanted, runlevel=runlevel)
