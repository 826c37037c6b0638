"""Processors, memory and addresses."""

from pyinfra.api.facts import ConstantFactBase, FactBase, Reader, ShortFactBase


class Cpus(ConstantFactBase):
    _fact = "hardware.cpus"


class Memory(ConstantFactBase):
    """In MiB."""

    _fact = "hardware.memory"


class Ipv4Addrs(FactBase):
    """Each interface's addresses."""

    _version = 4

    def _read(self, read: Reader, /) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for entry in read("hardware.addresses"):
            if entry["version"] == self._version:
                found.setdefault(entry["interface"], []).append(entry["address"])
        return found


class Ipv6Addrs(Ipv4Addrs):
    _version = 6


class Ipv4Addresses(ShortFactBase):
    """Each interface's first address."""

    fact = Ipv4Addrs

    def process_data(self, data: dict[str, list[str]]) -> dict[str, str]:
        return {interface: addresses[0] for interface, addresses in data.items()}


class Ipv6Addresses(Ipv4Addresses):
    fact = Ipv6Addrs
