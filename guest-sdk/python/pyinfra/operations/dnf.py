"""Packages, with dnf."""

from pyinfra.operations._rpm import operations as _operations

key, packages, repo, rpm, update = _operations("dnf")
