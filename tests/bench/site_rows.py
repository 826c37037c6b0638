"""A site of 100 resources, over SSH."""

import hashlib
import json
import re
import shutil
import sys
import sysconfig
from pathlib import Path

from hosts import Hosts, serve
from measure import PEERS, WORKLOADS, Bench, Result, Words, require, says
from trees import file_entry, snapshot


def expected(root: Path) -> dict[str, str]:
    def file(text: str) -> str:
        return file_entry(0o644, hashlib.sha256(text.encode()).hexdigest())

    tree = {"apps.list": file("".join(f"app{d} enabled\n" for d in range(10)))}
    for d in range(10):
        tree[f"app{d}"] = "directory 755"
        tree[f"app{d}/site.conf"] = file(f"listen {8000 + d};\n")
        tree[f"current{d}"] = f"link {root}/app{d}"
        tree |= {f"app{d}/file{f}.conf": file(f"setting {d}.{f}\n") for f in range(6)}
    return tree


def site(bench: Bench) -> None:
    """100 resources on each of 10 hosts, at a round trip of 20 ms"""
    for name in ("site.py", "site.yml", "site.conf.j2"):
        shutil.copy(WORKLOADS / name, bench.scratch)
    with serve(bench, bench.size(10), 20) as hosts:

        def empty() -> None:
            for root in hosts.roots.values():
                shutil.rmtree(root, ignore_errors=True)
                root.mkdir()

        def is_deployed(_: Result) -> None:
            for name, root in hosts.roots.items():
                require(snapshot(root) == expected(root), f"{name} has other files")

        logins: Words = ["xargs", "-P0", "-I{}", "-a", bench.write("names", "\n".join(hosts.roots))]
        floor = bench.measure(
            "parallel `ssh true`", [*logins, "ssh", "-F", hosts.ssh_config, "{}", "true"], says("")
        )
        target: Words = [bench.build("examples/site"), "-i", hosts.inventory]
        for flags, most in ([], 8), (["--no-wait"], 4):
            label = " ".join(["first apply", *flags])
            command = [bench.plan, "apply", "--yes", *target, *flags]
            applied = bench.measure(f"plan, {label}", command, is_deployed, before=empty)
            bench.at_most(f"{label}, times the floor", applied.seconds / floor.seconds, most)
        unchanged = says(f" 0 to change, 0 conditional, {100 * len(hosts.roots)} unchanged")
        planned = bench.measure("plan, converged", [bench.plan, *target], unchanged)
        bench.at_most("converged plan, times the floor", planned.seconds / floor.seconds, 1.5)
        unedited: Words = [bench.plan, "site.py", "-i", hosts.inventory]
        bench.measure("plan, converged, pyinfra's site.py", unedited, unchanged)
        playbook: Words = [bench.plan, "site.yml", "-i", hosts.inventory]
        played = bench.measure("plan, converged, Ansible's site.yml", playbook, unchanged)
        bench.at_most("converged playbook, times the floor", played.seconds / floor.seconds, 1.5)
        spoilt = next(iter(hosts.roots.values())) / "app0/file0.conf"
        spoilt.write_text(spoilt.read_text().upper())
        says(" 1 changed")(bench.run([bench.plan, "apply", "--yes", *target]))
        if bench.with_peers:
            check_with_ansible(bench, hosts)
            pyinfra: Words = [PEERS / "pyinfra", hosts.pyinfra_inventory, "site.py"]
            bench.measure("pyinfra, converged", [*pyinfra, "--dry", "--json"], is_idle, once=True)
            bench.measure(
                "pyinfra, first apply", [*pyinfra, "-y"], is_deployed, before=empty, once=True
            )


def is_idle(result: Result) -> None:
    changing = [row["hosts_with_change"] for row in json.loads(result.stdout)["plan"]]
    require(changing == [[]] * 100, "pyinfra would change what `plan` deployed")


def check_with_ansible(bench: Bench, hosts: Hosts) -> None:
    def check(result: Result) -> None:
        idle = re.findall(r"ok=5 +changed=0 +unreachable=0 +failed=0", result.stdout)
        require(len(idle) == len(hosts.roots), "Ansible would change what `plan` deployed")

    usual = {
        "ANSIBLE_HOME": str(bench.scratch / "ansible"),
        "ANSIBLE_REMOTE_TMP": str(bench.scratch / "ansible/remote"),
        "ANSIBLE_SSH_CONTROL_PATH_DIR": str(bench.scratch / "ansible/sockets"),
        "ANSIBLE_PYTHON_INTERPRETER": sys.executable,
        "ANSIBLE_PIPELINING": "1",
        "ANSIBLE_FORKS": str(len(hosts.roots)),
    }
    plugins = Path(sysconfig.get_path("purelib"), "ansible_mitogen/plugins/strategy")
    mitogen = {
        "ANSIBLE_STRATEGY": "mitogen_linear",
        "ANSIBLE_STRATEGY_PLUGINS": str(plugins),
    }
    command: Words = [PEERS / "ansible-playbook", "-i", hosts.inventory, "site.yml", "--check"]
    bench.measure("Ansible with Mitogen, converged", command, check, once=True, env=usual | mitogen)
    bench.measure("Ansible, converged", command, check, once=True, env=usual)
