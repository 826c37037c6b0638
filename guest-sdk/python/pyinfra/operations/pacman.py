"""Arch's packages."""

from collections.abc import Iterable

from pyinfra.api.command import Call
from pyinfra.api.operation import Commands, mapped
from pyinfra.operations._shell import words

_UPDATE = "pacman -Sy"
_UPGRADE = "pacman --noconfirm -Su"


@mapped
def packages(
    packages: str | Iterable[str] | None = None,
    present: bool = True,
    update: bool = False,
    upgrade: bool = False,
) -> Commands:
    names = words(packages)
    if names and present:
        yield Call("pacman.packages", packages=names, update=update, upgrade=upgrade)
        return
    yield from (command for command, is_due in ((_UPDATE, update), (_UPGRADE, upgrade)) if is_due)
    if names:
        yield Call("pacman.packages", packages=names, present=False)


@mapped
def update() -> Commands:
    yield _UPDATE


@mapped
def upgrade() -> Commands:
    yield _UPGRADE
