"""What the operations for services share."""

import shlex
from collections.abc import Callable

from pyinfra.api.command import Call
from pyinfra.api.operation import Commands


def control(
    kind: str,
    by_hand: Callable[[str, str], str],
    service: str,
    running: bool | None,
    restarted: bool,
    reloaded: bool,
    command: str | None,
    enabled: bool | None,
    **own: object,
) -> Commands:
    """`by_hand` makes shell text of a quoted service and a verb."""
    args = {"service": service, "enabled": enabled, **own}
    if running is not None:
        acts = {"restarted": bool(running and restarted), "reloaded": bool(running and reloaded)}
        yield Call(kind, running=bool(running), **acts, **args)
    elif restarted or reloaded:
        acts = {"restarted": bool(restarted), "reloaded": bool(reloaded)}
        yield Call(kind, if_running=True, **acts, **args)
    elif enabled is not None:
        yield Call(kind, boot_only=True, **args)
    if command:
        yield by_hand(shlex.quote(service), command)
