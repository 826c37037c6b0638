"""Python's packages."""

from pyinfra.api.facts import FactBase, Reader
from pyinfra.facts._packages import versions
from pyinfra.operations.pip import python_of


class PipPackages(FactBase):
    def _read(self, read: Reader, /, pip: str | None = None) -> dict[str, set[str]]:
        pip = pip or "pip3"
        return versions(read, "pip.packages", pip.split()[0], python=python_of(pip))


class Pip3Packages(PipPackages):
    pass
