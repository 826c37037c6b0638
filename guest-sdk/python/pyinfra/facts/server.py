"""The system, its accounts and its settings."""

import contextlib
import re
import shlex
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from pyinfra.api.facts import ConstantFactBase, FactBase, Reader, ShortFactBase, lines, text

_DISTRIBUTIONS = {name.lower(): name for name in ("Alpine", "CentOS", "Debian", "Fedora", "Gentoo")}
_DISTRIBUTIONS |= {"opensuse": "openSUSE", "rhel": "RedHat", "ubuntu": "Ubuntu"}


class Arch(ConstantFactBase):
    _fact = "server.arch"


class Kernel(ConstantFactBase):
    _fact = "server.os"


class KernelVersion(ConstantFactBase):
    _fact = "server.kernel_version"


class Os(Kernel):
    pass


class OsVersion(KernelVersion):
    pass


class Hostname(FactBase):
    def _read(self, read: Reader, /) -> object:
        return read("server.hostname")


class Command(FactBase):
    def command(self, command: str) -> str:
        return command


class Which(FactBase):
    def command(self, command: str) -> str:
        return f"command -v {shlex.quote(command)} || true"


class User(FactBase):
    _is_constant = True
    command = "id -un"


class Path(FactBase):
    _is_constant = True
    command = 'printf %s "$PATH"'


class TmpDir(FactBase):
    _is_constant = True
    command = (
        'for d in "$TMPDIR" "$TMP" "$TEMP"; do'
        ' if [ -d "$d" ] && [ -w "$d" ]; then printf %s "$d"; exit; fi; done; echo'
    )


class Home(FactBase):
    def _read(self, read: Reader, /, user: str = "") -> str:
        return text(read("server.home", user=user or None))


class Date(FactBase):
    _is_constant = True
    command = "date +%Y-%m-%dT%H:%M:%S%z"

    def process(self, output: list[str]) -> datetime:
        return datetime.fromisoformat(output[0])


class Uptime(FactBase):
    """In seconds."""

    _is_constant = True
    command = "cat /proc/uptime"

    def process(self, output: list[str]) -> int:
        return int(float(output[0].split()[0]))


class Timezone(FactBase):
    command = "readlink -f /etc/localtime"

    def process(self, output: list[str]) -> str:
        return output[0].rpartition("/zoneinfo/")[2]


class Locales(FactBase):
    command = "! command -v locale >/dev/null || locale -a"
    default = list

    def process(self, output: list[str]) -> list[str]:
        return [name.replace("utf8", "UTF-8") for name in output]


class Groups(FactBase):
    def _read(self, read: Reader, /) -> list[str]:
        return list(read("server.groups"))


class Users(FactBase):
    def _read(self, read: Reader, /) -> dict[str, dict[str, Any]]:
        users: dict[str, dict[str, Any]] = read("server.users")
        for user in users.values():
            user |= {key: user[key] or None for key in ("home", "comment", "shell")}
            user["groups"] = [name for name in user["groups"] if name != user["group"]]
        return users


class OsRelease(FactBase):
    _is_constant = True

    def _read(self, read: Reader, /) -> dict[str, str]:
        content = read("files.contents", path="/etc/os-release") or ""
        pairs = (line.partition("=") for line in lines(content) if not line.startswith("#"))
        return {key.strip().lower(): value.strip("\"' ") for key, sign, value in pairs if sign}


class LsbRelease(FactBase):
    command = "! command -v lsb_release >/dev/null || lsb_release -a"

    def process(self, output: list[str]) -> dict[str, str]:
        pairs = (line.partition(":") for line in output)
        return {key.split()[-1].lower(): value.strip() for key, sign, value in pairs if sign}


class LinuxDistribution(FactBase):
    _is_constant = True

    def _read(self, read: Reader, /) -> dict[str, Any]:
        found = read("server.linux_distribution")
        if found is None:
            return {"name": None, "major": None, "minor": None, "release_meta": {}}
        meta = {key.upper(): value for key, value in OsRelease()._read(read).items()}
        if found["codename"]:
            meta["CODENAME"] = found["codename"]
        version = {"major": found["major"], "minor": found["minor"]}
        name = _DISTRIBUTIONS.get(found["id"], found["name"])
        return {"name": name, **version, "release_meta": meta}


class LinuxName(ShortFactBase):
    fact = LinuxDistribution

    def process_data(self, data: dict[str, Any]) -> object:
        return data["name"]


class RebootRequired(FactBase):
    """By Debian's flag file, RedHat's `needs-restarting`, or a kernel whose modules are gone."""

    command = """
        if [ -e /run/reboot-required ]; then echo yes
        elif command -v needs-restarting >/dev/null; then needs-restarting -r >&2 || echo yes
        elif [ -n "$(ls /lib/modules)" ] && [ ! -d "/lib/modules/$(uname -r)" ]; then echo yes
        fi
    """
    default = bool

    def process(self, output: list[str]) -> bool:
        return True


class Sysctl(FactBase):
    default = dict

    def command(self, keys: Iterable[str] | None = None) -> str:
        return shlex.join(["sysctl", *(["-a"] if keys is None else keys)]) + " || true"

    def process(self, output: list[str]) -> dict[str, object]:
        pairs = (line.partition(" = ") for line in output)
        return {key: _setting(value.strip()) for key, _, value in pairs if value.strip()}


def _setting(value: str) -> object:
    if not re.fullmatch(r"[\w.\s-]+", value):
        return value
    parts: list[Any] = value.split()
    for index, part in enumerate(parts):
        with contextlib.suppress(ValueError):
            parts[index] = int(part)
    return parts if len(parts) > 1 else parts[0]


class Mounts(FactBase):
    command = "cat /proc/self/mountinfo"

    def process(self, output: list[str]) -> dict[str, dict[str, object]]:
        mounts: dict[str, dict[str, object]] = {}
        for line in output:
            fields = [re.sub(r"\\(\d{3})", _from_octal, field) for field in line.split(" ")]
            shared = [option for option in fields[-1].split(",") if option not in ("ro", "rw")]
            options = fields[5].split(",") + shared
            mounts[fields[4]] = {"device": fields[-2], "type": fields[-3], "options": options}
        return mounts


def _from_octal(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 8))
