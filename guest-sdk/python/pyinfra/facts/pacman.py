"""Arch's packages."""

from pyinfra.api.facts import FactBase, Reader
from pyinfra.facts._packages import versions


class PacmanPackages(FactBase):
    def _read(self, read: Reader, /) -> dict[str, set[str]]:
        return versions(read, "pacman.packages", "pacman")
