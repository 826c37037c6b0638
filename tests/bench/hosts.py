"""Real sshds on loopback, and each tool's way to reach them."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from measure import Bench, require


@dataclass(frozen=True)
class Hosts:
    roots: dict[str, Path]
    """By name: the folder that each host's files go in."""
    ssh_config: Path
    inventory: Path
    """For `plan` and for Ansible."""
    pyinfra_inventory: Path


@contextmanager
def serve(bench: Bench, count: int, round_trip_ms: int) -> Iterator[Hosts]:
    command = [str(bench.binaries / "serve-hosts"), str(count), str(round_trip_ms)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as server:
        assert server.stdout is not None
        lines = [server.stdout.readline().rstrip("\n").split("\t") for _ in range(count)]
        require(all(len(line) == 5 for line in lines), "the hosts did not start")
        yield describe(bench, lines)


def describe(bench: Bench, lines: list[list[str]]) -> Hosts:
    """Ciphers and the key exchange are each client's defaults."""
    roots, blocks, keys = {}, [], []
    known_hosts, ssh_config = bench.scratch / "known_hosts", bench.scratch / "ssh_config"
    for number, (port, user, key, own_known_hosts, home) in enumerate(lines, 1):
        roots[f"host-{number}"] = Path(home, "root")
        keys.append(f"[127.0.0.1]:{port} {Path(own_known_hosts).read_text().split(' ', 1)[1]}")
        blocks.append(f"Host host-{number}\nPort {port}\nUser {user}\nIdentityFile {key}\n")
    known_hosts.write_text("".join(keys))
    ssh_config.write_text(
        "".join(blocks)
        + "Host *\nHostName 127.0.0.1\nIdentitiesOnly yes\nIdentityAgent none\n"
        + f"UserKnownHostsFile {known_hosts}\nUpdateHostKeys no\n"
    )
    folders = dict.fromkeys(["plan_state_dir", "plan_lock_dir"], str(bench.scratch))
    shared = {"ansible_ssh_common_args": f"-F {ssh_config}"} | folders
    hosts = {name: {"root": str(root)} for name, root in roots.items()}
    paramiko = {
        "ssh_config_file": str(ssh_config),
        "ssh_known_hosts_file": str(known_hosts),
        "ssh_allow_agent": False,
        "ssh_look_for_keys": False,
    }
    pairs = [(name, data | paramiko) for name, data in hosts.items()]
    return Hosts(
        roots,
        ssh_config,
        bench.write("hosts.yml", json.dumps({"all": {"hosts": hosts, "vars": shared}})),
        bench.write("inventory.py", f"hosts = {pairs!r}"),
    )
