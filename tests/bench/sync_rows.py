"""`files.sync` beside `rsync -c`, over SSH on loopback."""

import json
import os
import random
import shutil
from collections.abc import Callable

from hosts import Hosts, serve
from measure import Bench, Result, Words, require
from trees import snapshot


def compare(
    bench: Bench, hosts: Hosts, label: str, before: Callable[[], object], written: int
) -> tuple[Result, Result]:
    """Syncs the scratch folder `tree` with `plan`, and then with rsync. Each must write
    `written` files, and leave the others alone."""
    ((name, root),) = hosts.roots.items()
    wanted = snapshot(bench.scratch / "tree")

    untouched: set[tuple[int, int]] = set()

    def stamps() -> set[tuple[int, int]]:
        files = (path.stat() for path in root.rglob("*") if path.is_file())
        return {(file.st_ino, file.st_mtime_ns) for file in files}

    def prepare() -> None:
        before()
        untouched.clear()
        untouched.update(stamps())

    def check(_: Result) -> None:
        require(len(stamps() - untouched) == written, f"{label}: other files were written")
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
        bench.measure(f"plan, {label}", plan, check, before=prepare),
        bench.measure(f"rsync -c, {label}", rsync, check, before=prepare),
    )


def hold_to_rsync(
    bench: Bench, hosts: Hosts, label: str, before: Callable[[], object], written: int
) -> Result:
    plan, rsync = compare(bench, hosts, label, before, written)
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
            """Neither a file's size nor its time gives it away."""
            for path in (root / name for name in names[::100]):
                old = path.stat()
                path.write_text("x" * old.st_size)
                os.utime(path, ns=(old.st_atime_ns, old.st_mtime_ns))

        def empty() -> None:
            shutil.rmtree(root, ignore_errors=True)

        compare(bench, hosts, "first sync", empty, len(names))
        hold_to_rsync(bench, hosts, "unchanged", lambda: None, 0)
        hold_to_rsync(bench, hosts, "1% changed", spoil, len(names[::100]))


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

        small, _ = compare(bench, hosts, fill(bench.size(100)), empty, 1)
        label = fill(bench.size(100) * 10)
        large = hold_to_rsync(bench, hosts, label, empty, 1)
        compare(bench, hosts, f"{label}, unchanged", lambda: None, 0)
        bench.at_most(
            "ten times the size, times the memory", large.mebibytes / small.mebibytes, 1.2
        )
