"""pyinfra's operations. Each yields calls of the registry, or shell commands."""

from typing import NoReturn

from pyinfra._refusals import complete, refuse

__all__ = [
    "apk",
    "apt",
    "crontab",
    "dnf",
    "files",
    "git",
    "openrc",
    "pacman",
    "pip",
    "server",
    "ssh",
    "systemd",
    "util",
    "yum",
]

_MISSING = """
    brew bsdinit cargo choco docker flatpak freebsd gem go gpg iptables launchd lxd mysql npm opkg
    pipx pkg pkgin postgres postgresql puppet python runit selinux snap sysvinit upstart uv vzctl
    xbps zfs zypper
"""

_WAYS_ROUND = {
    "files.rsync": "use files.sync",
    "gpg.key": "for a repository's key use apt.key",
    "python.call": "no Python runs during apply: call the function here, and give its steps `_if`",
    "python.raise_exception": 'raise it here, or use `server.shell("exit 1", _if=...)`',
    "sysvinit.service": "use server.service",
}


class _Unsupported:
    def __init__(self, name: str) -> None:
        self._name = name
        self._inner = self

    def __call__(self, *_: object, **__: object) -> NoReturn:
        usual = "check its name in docs/pyinfra.md, or run its command with server.shell"
        refuse(f"the operation {self._name}", _WAYS_ROUND.get(self._name, usual))

    def __getattr__(self, name: str) -> "_Unsupported":
        return _Unsupported(f"{self._name}.{name}")


complete(__name__, _MISSING, _Unsupported)
