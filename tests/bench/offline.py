"""The rows that need no SSH."""

import json
import math
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from measure import PEERS, REPOSITORY, WORKLOADS, Bench, Result, Words, require, says


def inventory(bench: Bench, hosts: int, **data: object) -> Path:
    everything = {"all": {"hosts": {f"host-[1:{hosts}]": None}, "vars": data}}
    return bench.write("inventory.yml", json.dumps(everything))


def offline(bench: Bench, deploy: Path, hosts: int, **data: object) -> Words:
    return [bench.plan, deploy, "-i", inventory(bench, hosts, **data), "--offline"]


def compile_rows(bench: Bench) -> None:
    """100 operations on each of 1,000 hosts, with no connection"""
    count = bench.size(1000)
    hosts = {f"host-{n}" for n in range(1, count + 1)}
    names = [f"Shared step {n}" for n in range(90)] + [f"Own step {n}" for n in range(10)]
    wanted = [(name, hosts) for name in names]
    source = Path(shutil.copy(WORKLOADS / "compile.py", bench.scratch / "deploy.py"))

    def measure_plan(label: str, deploy: Path) -> Result:
        command = offline(bench, deploy, count)
        rows: dict[str, set[str]] = {}
        for step in json.loads(bench.run([*command, "--json"]).stdout)["steps"]:
            rows.setdefault(step["name"], set()).update(step["change"])
            kind, _, number = step["name"].split()
            own = f" {step['change'][0]}" if kind == "Own" else ""
            require(step["args"] == {"commands": [f"echo {number}{own}"]}, f"{label} has {step}")
        require(list(rows.items()) == wanted, f"{label} has other rows")
        return bench.measure(label, command, says(f" {count * 100} to change"))

    def check_pyinfra(result: Result) -> None:
        rows = [
            (row["name"], {host.removeprefix("@fake/") for host in row["hosts_with_change"]})
            for row in json.loads(result.stdout)["plan"]
        ]
        require(rows == wanted, "pyinfra has other rows")

    rust = measure_plan("plan, a built Rust guest", bench.build("examples/fleet"))
    python = measure_plan("plan, pyinfra's deploy.py", source)
    tasks = [{"name": f"Shared step {n}", "shell": f"echo {n}"} for n in range(90)]
    own = "{{ inventory_hostname }}"
    tasks += [{"name": f"Own step {n}", "shell": f"echo {n} {own}"} for n in range(10)]
    play = {"hosts": "all", "gather_facts": False, "tasks": tasks}
    playbook = measure_plan("plan, a playbook", bench.write("compile.yml", json.dumps([play])))
    bench.at_most("compile, a playbook, times deploy.py", playbook.seconds / python.seconds, 1)
    if bench.with_peers:
        fakes = bench.write("fakes.py", f"hosts = {sorted(f'@fake/{host}' for host in hosts)}")
        peer = bench.measure(
            "pyinfra on @fake",
            [PEERS / "pyinfra", fakes, source, "--dry", "--json"],
            check_pyinfra,
            once=True,
            env={"PYINFRA_FAKE_DELAY": "0", "PYINFRA_FAKE_DELAY_JITTER": "0"},
        )
        bench.at_least("compile, Rust, times faster", peer.seconds / rust.seconds, 1000)
        bench.at_least("compile, deploy.py, times faster", peer.seconds / python.seconds, 50)


def scale(bench: Bench) -> None:
    """the Rust guest of `compile` on 10,000 and 100,000 hosts"""
    deploy = bench.build("examples/fleet")
    small, large = (
        bench.measure(f"{n:,} hosts", offline(bench, deploy, n), says(f" {n * 100} to change"))
        for n in (bench.size(10_000), bench.size(10_000) * 10)
    )
    bench.at_most("ten times the hosts, times the time", large.seconds / small.seconds, 12)
    bench.at_most("the most hosts, MiB", large.mebibytes, 1024)


def shapes(bench: Bench) -> None:
    """ten times the steps should cost no more than n log n allows"""
    deploy = bench.build("tests/guests/shapes")

    def judge(label: str, full: int, measure: Callable[[str, int], Result]) -> None:
        total = 100 * bench.size(full // 100)
        small, large = (measure(f"{n:,} {label}", n) for n in (total, total * 10))
        allowed = 10 * math.log(total * 10) / math.log(total)
        bench.at_most(f"{label}, times the time", large.seconds / small.seconds, allowed)

    def long(words: Words, said: str, label: str, total: int) -> Result:
        folders = dict.fromkeys(["plan_state_dir", "plan_lock_dir"], str(bench.scratch))
        data = {"root": f"{memory}/{total}", "ansible_connection": "local", **folders}
        hosts = inventory(bench, 1, shape="long", steps=total, **data)
        command = [bench.plan, *words, deploy, "-i", hosts]
        return bench.measure(label, command, says(f" {total} {said}"), once=bool(words))

    def wide(shape: str, steps: Callable[[int], int], label: str, total: int) -> Result:
        command = offline(bench, deploy, total // steps(total), shape=shape, steps=steps(total))
        return bench.measure(label, command, says(f" {total} to change"))

    # A disk's own pace can double within a run, which would be taken for growth.
    with tempfile.TemporaryDirectory(prefix="plan-bench-", dir="/dev/shm") as memory:
        judge("files on one host, to make", 1000, partial(long, [], "to change"))
        judge("files on one host, applied", 1000, partial(long, ["apply", "--yes"], "changed"))
        judge("files on one host, converged", 1000, partial(long, [], "unchanged"))
    for shape in ("names", "orders"):
        judge(f"steps, own {shape}, 100 a host", 50_000, partial(wide, shape, lambda _: 100))
        judge(f"steps, own {shape}, 10 hosts", 20_000, partial(wide, shape, lambda n: n // 10))


def edit(bench: Bench) -> None:
    """from an edit of the source to a plan for 10 hosts"""

    def append(path: Path, line: str) -> None:
        path.write_text(f"{path.read_text()}{line}\n")

    for language, entry, comment in ("python", "deploy.py", "#"), ("typescript", "deploy.ts", "//"):
        folder = shutil.copytree(
            REPOSITORY / f"examples/users-{language}", bench.scratch / language
        )
        deploy = Path(folder, entry)
        bench.measure(
            language,
            offline(bench, deploy, 10, users=["ann", "bob"]),
            says(" 20 to change"),
            before=partial(append, deploy, f"{comment} edit"),
        )
