"""Alpine's packages."""

from pyinfra.api.command import Call
from pyinfra.api.operation import Commands, mapped
from pyinfra.operations._shell import Words, words


@mapped
def packages(
    packages: Words = None,
    present: bool = True,
    latest: bool = False,
    update: bool = False,
    upgrade: bool = False,
) -> Commands:
    names = words(packages)
    refreshes_itself = bool(update and names and present and not upgrade)
    if upgrade:
        yield Call("apk.upgrade", update=True)
    elif update and not refreshes_itself:
        yield Call("apk.update")
    if names:
        args = {"latest": bool(present and latest), "update": refreshes_itself}
        yield Call("apk.packages", packages=names, present=bool(present), **args)


@mapped
def update() -> Commands:
    yield Call("apk.update")


@mapped
def upgrade(available: bool = False) -> Commands:
    """apk would refresh an index that has expired, so the old one must not decide."""
    yield Call("apk.upgrade", update=True, available=bool(available))
