"""Debian's packages."""

from pyinfra.api.command import QuoteString
from pyinfra.api.facts import FactBase, Reader
from pyinfra.facts._packages import versions


class DebPackages(FactBase):
    def _read(self, read: Reader, /) -> dict[str, set[str]]:
        return versions(read, "deb.packages", "dpkg")


class DebArch(FactBase):
    _is_constant = True
    command = "! command -v dpkg >/dev/null || dpkg --print-architecture"


class DebPackage(FactBase):
    """The `name` and `version` of an installed package, or of a `.deb` file."""

    def command(self, package: str) -> str:
        tool = "dpkg-deb -f" if package.endswith(".deb") else "dpkg -s"
        return f"{tool} {QuoteString(package)} 2>/dev/null || true"

    def process(self, output: list[str]) -> dict[str, str]:
        fields = dict(line.partition(": ")[::2] for line in output)
        wanted = {"name": "Package", "version": "Version"}
        return {key: fields[field] for key, field in wanted.items() if field in fields}
