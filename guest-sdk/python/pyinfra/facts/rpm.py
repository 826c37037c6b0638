"""rpm's packages."""

from pyinfra.api.facts import FactBase, Reader
from pyinfra.facts._packages import versions


class RpmPackages(FactBase):
    def _read(self, read: Reader, /) -> dict[str, set[str]]:
        return versions(read, "rpm.packages", "rpm")
