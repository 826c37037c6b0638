"""Alpine's packages."""

from collections.abc import Iterable

from pyinfra.api.command import Call
from pyinfra.api.operation import Commands, mapped
from pyinfra.operations._shell import words


@mapped
def packages(
    packages: str | Iterable[str] | None = None,
    present: bool = True,
    latest: bool = False,
    update: bool = False,
    upgrade: bool = False,
) -> Commands:
    names = words(packages)
    refreshes_itself = bool(update and names and present and not upgrade)
    if update and not refreshes_itself:
        yield "apk update"
    if upgrade:
        yield "apk upgrade"
    if names:
        args = {"latest": bool(present and latest), "update": refreshes_itself}
        yield Call("apk.packages", packages=names, present=bool(present), **args)


@mapped
def update() -> Commands:
    yield "apk update"


@mapped
def upgrade(available: bool = False) -> Commands:
    yield "apk upgrade --available" if available else "apk upgrade"
