"""Arch's packages."""

from pyinfra.api.command import Call
from pyinfra.api.operation import Commands, mapped
from pyinfra.operations._shell import Words, words


@mapped
def packages(
    packages: Words = None,
    present: bool = True,
    update: bool = False,
    upgrade: bool = False,
) -> Commands:
    names = words(packages)
    if names and present:
        yield Call("pacman.packages", packages=names, update=update, upgrade=upgrade)
        return
    if upgrade:
        yield Call("pacman.upgrade", update=bool(update))
    elif update:
        yield Call("pacman.update")
    if names:
        yield Call("pacman.packages", packages=names, present=False)


@mapped
def update() -> Commands:
    yield Call("pacman.update")


@mapped
def upgrade() -> Commands:
    yield Call("pacman.upgrade")
