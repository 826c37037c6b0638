"""What it costs the controller to stay connected to many hosts."""

import json
import re
import subprocess
import time
from pathlib import Path

from hosts import serve
from measure import Bench, Words, require


def kibibytes(pid: int | str) -> int:
    """A page that several processes share counts for each in part."""
    found = re.search(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)
    return int(found[1]) if found else 0


def held(bench: Bench) -> None:
    """an apply that stands at one row with 1,000 shells open, all to one sshd"""
    count, gate = bench.size(1000), bench.scratch / "gate"
    wait = f"touch {gate}; while [ -e {gate} ]; do sleep 0.1; done"
    steps = [
        {"op": "server.shell", "commands": wait, "_run_once": True},
        {"op": "server.shell", "commands": "true"},
    ]
    with serve(bench, 1, 0) as hosts:
        data = {
            "steps": steps,
            "ssh_hostname": "host-1",
            "ssh_config_file": str(hosts.ssh_config),
            "plan_lock_dir": str(bench.scratch),
        }
        fleet = {"all": {"hosts": {f"name-[1:{count}]": None}, "vars": data}}
        inventory = bench.write("fleet.yml", json.dumps(fleet))
        deploy = bench.build("tests/guests/scripted")
        command: Words = [bench.plan, "apply", "--yes", deploy, "-i", inventory]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdout=pipe, stderr=subprocess.STDOUT, text=True) as plan:
            while plan.poll() is None and not gate.exists():
                time.sleep(0.1)
            require(gate.exists(), "the apply ended before its first step")
            process = Path(f"/proc/{plan.pid}")
            lists = process.glob("task/*/children")
            clients = [pid for children in lists for pid in children.read_text().split()]
            files, own = len(list((process / "fd").iterdir())), kibibytes(plan.pid)
            theirs = sum(map(kibibytes, clients))
            gate.unlink()
            said = plan.communicate()[0]
    require(len(clients) == count, f"{len(clients)} shells were open")
    require(f"Applied: {count + 1} changed" in said, said[-2000:])
    print(f"  {count:,} shells: {files:,} open files and {own >> 10} MiB in plan,", end=" ")
    print(f"{theirs >> 10} MiB in ssh")
    bench.at_most("MiB for each shell", (own + theirs) / 1024 / count, 3)
