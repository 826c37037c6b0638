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
    quoted = shlex.quote(service)
    args = {"service": service, "enabled": enabled, **own}
    if running is not None:
        acts = {"restarted": bool(running and restarted), "reloaded": bool(running and reloaded)}
        yield Call(kind, running=bool(running), **acts, **args)
    else:
        if enabled is not None:
            yield Call(kind, boot_only=True, **args)
        verbs = [verb for verb, wanted in (("restart", restarted), ("reload", reloaded)) if wanted]
        if verbs:
            commands = [by_hand(quoted, verb) for verb in verbs]
            yield Call("server.shell", commands=commands, only_if=by_hand(quoted, "status"))
    if command:
        yield by_hand(quoted, command)
