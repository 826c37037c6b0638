"""`files.sync` beside `rsync -c`, over SSH on loopback."""

import json
import random
import shutil
from collections.abc import Callable
from pathlib import Path

from hosts import Hosts, serve
from measure import Bench, Result, Words, require
from trees import snapshot


def compare(
    bench: Bench, hosts: Hosts, label: str, before: Callable[[], object]
) -> tuple[Result, Result]:
    """Syncs the scratch folder `tree` with `plan`, and then with rsync."""
    ((name, root),) = hosts.roots.items()
    wanted = snapshot(bench.scratch / "tree")

    def check(_: Result) -> None:
        require(snapshot(root) == wanted, f"{label}: the host has other files")

    steps = [{"op": "files.sync", "src": "tree", "dest": str(root), "delete": True}]
    deploy = bench.build("tests/guests/scripted")
    data = bench.write("steps.yml", json.dumps({"all": {"hosts": {name: {"steps": steps}}}}))
    plan: Words = [bench.plan, "apply", "--yes", deploy, "-i", hosts.inventory, "-i", data]
    rsync = [
        "rsync",
        "-rlpc",
        "--delete",
        f"-essh -F {hosts.ssh_config}",
        "tree/",
        f"{name}:{root}",
    ]
    return (
        bench.measure(f"plan, {label}", plan, check, before=before),
        bench.measure(f"rsync -c, {label}", rsync, check, before=before),
    )


def hold_to_rsync(bench: Bench, hosts: Hosts, label: str, before: Callable[[], object]) -> Result:
    plan, rsync = compare(bench, hosts, label, before)
    bench.at_most(f"{label}, times rsync", plan.seconds / rsync.seconds, 2)
    return plan


def small_files(bench: Bench) -> None:
    """10,000 files of 100 to 4,000 bytes, in 100 folders"""
    chance = random.Random(1)
    names = [f"folder{n // 100}/file{n}" for n in range(bench.size(10_000))]
    for name in names:
        bench.write(f"tree/{name}", chance.randbytes(chance.randrange(50, 2000)).hex())
    with serve(bench, 1, 0) as hosts:
        (root,) = hosts.roots.values()

        def spoil() -> None:
            for name in names[::100]:
                Path(root, name).write_text("stale")

        compare(bench, hosts, "first sync", lambda: shutil.rmtree(root, ignore_errors=True))
        hold_to_rsync(bench, hosts, "unchanged", lambda: None)
        hold_to_rsync(bench, hosts, "1% changed", spoil)


def large_file(bench: Bench) -> None:
    """one file of 1 GB, and one of a tenth of that to show that memory is flat"""
    (bench.scratch / "tree").mkdir()
    chance = random.Random(1)
    with serve(bench, 1, 0) as hosts:
        (root,) = hosts.roots.values()

        def fill(megabytes: int) -> str:
            with (bench.scratch / "tree/large").open("wb") as file:
                file.writelines(chance.randbytes(1_000_000) for _ in range(megabytes))
            return f"{megabytes} MB"

        def empty() -> None:
            shutil.rmtree(root, ignore_errors=True)

        small, _ = compare(bench, hosts, fill(bench.size(100)), empty)
        label = fill(bench.size(100) * 10)
        large = hold_to_rsync(bench, hosts, label, empty)
        compare(bench, hosts, f"{label}, unchanged", lambda: None)
        bench.at_most(
            "ten times the size, times the memory", large.mebibytes / small.mebibytes, 1.2
        )
