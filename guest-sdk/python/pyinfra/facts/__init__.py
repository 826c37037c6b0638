"""pyinfra's facts, with the shapes of its results."""

from typing import Any, NoReturn

from pyinfra._refusals import complete, refuse
from pyinfra.api.facts import FactBase

__all__ = ["apk", "deb", "files", "git", "hardware", "pacman", "pip", "rpm", "server", "systemd"]

_MISSING = """
    apt brew bsdinit cargo choco crontab dnf docker efibootmgr flatpak freebsd gem go gpg iptables
    launchd lxd mysql npm openrc opkg pipx pkg pkgin podman postgres postgresql runit selinux snap
    sysvinit upstart uv vzctl xbps yum zfs zypper
"""


def _unsupported(name: str) -> type[FactBase]:
    class Unsupported(FactBase):
        def _read(self, *_: Any, **__: Any) -> NoReturn:
            refuse(f"the fact {name}", "use the fact server.Command, or a `FactBase` of your own")

    return Unsupported


complete(__name__, _MISSING, _unsupported)
