"""dnf and yum take the same arguments."""

from typing import Any

from pyinfra.api.command import Call
from pyinfra.api.operation import Commands, mapped
from pyinfra.operations._shell import Words, split, words


def operations(tool: str) -> tuple[Any, ...]:
    """`key`, `packages`, `repo`, `rpm` and `update`."""

    @mapped
    def key(src: str) -> Commands:
        yield Call(f"{tool}.key", src=src)

    @mapped
    def packages(
        packages: Words = None,
        present: bool = True,
        latest: bool = False,
        update: bool = False,
        clean: bool = False,
        nobest: bool = False,
        extra_install_args: str | None = None,
        extra_uninstall_args: str | None = None,
    ) -> Commands:
        if clean:
            yield Call(f"{tool}.update", clean=True)
        if update:
            # In pyinfra this upgrades the whole host, unlike the registry's `update`.
            yield Call(f"{tool}.upgrade", update=True)
        if names := words(packages):
            extra = extra_install_args if present else extra_uninstall_args
            yield Call(
                f"{tool}.packages",
                packages=names,
                present=bool(present),
                latest=bool(present and latest),
                nobest=bool(present and nobest and not latest),
                extra_args=split(extra, f"{tool}.packages"),
            )

    @mapped
    def repo(
        src: str,
        present: bool = True,
        baseurl: str | None = None,
        description: str | None = None,
        enabled: bool = True,
        gpgcheck: bool = True,
        gpgkey: str | None = None,
    ) -> Commands:
        settings: dict[str, object] = {}
        if present and "://" not in src:
            keys = [f"file://{it}" if it[0] == "/" else it for it in (gpgkey or "").split()]
            settings = {"baseurl": baseurl, "description": description, "gpgkey": keys}
            settings |= {"enabled": bool(enabled), "gpgcheck": bool(gpgcheck)}
        yield Call(f"{tool}.repo", src=src, present=bool(present), **settings)

    @mapped
    def rpm(src: str, present: bool = True) -> Commands:
        yield Call(f"{tool}.rpm", src=src, present=bool(present))

    @mapped
    def update() -> Commands:
        yield Call(f"{tool}.upgrade", update=True)

    return key, packages, repo, rpm, update
