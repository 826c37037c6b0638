"""Proxmox VE on port 8006, over TLS, with the template 9000 on the node pve1.

It takes a folder in which it writes its certificate. Each call moves every task on by one step, so
a clone passes through the states that a real one does: accepted, locked and nameless, then done.
"""

import hashlib
import json
import re
import ssl
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import fake_console
from stand_in import Cloud, Reply, Request, serve

VM = "/nodes/{node}/qemu/{vmid}"
CONFIG_KEYS = (
    "agent cicustom cipassword citype ciuser cores cpu cpuunits description ipconfig0 memory "
    "nameserver net0 onboot ostype searchdomain sockets sshkeys startup tags"
)
# By action: the method, the path, and the parameters that it takes. `!` marks a required one.
ROUTES = {
    "login": ("POST", "/access/ticket", "username! password!"),
    "nextid": ("GET", "/cluster/nextid", "vmid"),
    "resources": ("GET", "/cluster/resources", "type"),
    "tasks": ("GET", "/cluster/tasks", ""),
    "task": ("GET", "/nodes/{node}/tasks/{upid}/status", ""),
    "clone": ("POST", f"{VM}/clone", "newid! name description full format storage pool target"),
    "config": ("GET", f"{VM}/config", ""),
    "configure": ("POST", f"{VM}/config", CONFIG_KEYS),
    "resize": ("PUT", f"{VM}/resize", "disk! size!"),
    "status": ("GET", f"{VM}/status/current", ""),
    "start": ("POST", f"{VM}/status/start", ""),
    "stop": ("POST", f"{VM}/status/stop", ""),
    "delete": ("DELETE", VM, "purge"),
    "interfaces": ("GET", f"{VM}/agent/network-get-interfaces", ""),
    "read_file": ("GET", f"{VM}/agent/file-read", "file!"),
    "agent_info": ("GET", f"{VM}/agent/info", ""),
    "termproxy": ("POST", f"{VM}/termproxy", "serial"),
    "websocket": ("GET", f"{VM}/vncwebsocket", "port! vncticket!"),
}
TOKEN = "PVEAPIToken=deploy@pve!plan=00000000-1111-2222-3333-444444444444"
MAC = "BC:24:11:00:00:01"
Machine = dict[str, Any]


class RefusalError(Exception):
    def __init__(self, text: str, status: int = 500, errors: dict[str, str] | None = None) -> None:
        super().__init__(text)
        self.status, self.errors = status, errors


def bad_parameters(errors: dict[str, str]) -> RefusalError:
    return RefusalError("Parameter verification failed.", 400, errors)


def match_route(request: Request) -> tuple[str, dict[str, str]]:
    for action, (method, path, _) in ROUTES.items():
        pattern = "/api2/json" + re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", path)
        if request.method == method and (found := re.fullmatch(pattern, request.path)):
            return action, {name: unquote(text) for name, text in found.groupdict().items()}
    return "unknown", {}


class Proxmox(Cloud):
    def __init__(self) -> None:
        super().__init__()
        self.vms: dict[str, Machine] = {}
        self.add("9000", "template")
        self.vms["9000"]["config"] |= {
            "template": 1,
            "boot": "order=ide2;scsi0;net0",
            "ide2": "none,media=cdrom",
            "scsi0": "local:base-9000-disk-0,size=8G",
            "net0": f"virtio={MAC},bridge=vmbr0",
        }
        self.started: dict[str, dict[str, Any]] = {}
        self.running: dict[str, Iterator[None]] = {}
        self.fault: str | None = None
        # As before 2025: errors only in the status line, and numbers as strings.
        self.old = False
        self.pool_only = False
        # Under HA, how many looks at its status a machine outlasts its stop task.
        self.stop_delay = 0
        self.ticket = "PVE:deploy@pve:1::c2ln+/=="
        self.agent_delay = 0
        self.address = "192.0.2.200"
        self.files: dict[str, str] = {}
        # What the first reads give: the template's files, before the first boot replaces them.
        self.stale_reads: list[str] = []
        self.reads_files = True
        # What a machine prints on its serial console.
        self.console = ""
        self.fingerprint = ""

    def add(self, vmid: str, name: str, description: str = "") -> None:
        config = {"name": name, "description": description}
        self.vms[vmid] = {"node": "pve1", "status": "stopped", "config": config}

    def edit(self, vmid: str, **config: Any) -> None:
        self.vms[vmid]["config"] |= config

    def machines(self) -> list[Machine]:
        """Once every task has ended."""
        while self.running:
            self.step_tasks()
        return [
            {"id": vmid, "name": vm["config"].get("name"), "state": vm["status"], **vm}
            for vmid, vm in sorted(self.vms.items())
            if vmid != "9000"
        ]

    def action(self, request: Request) -> str:
        return match_route(request)[0]

    def answer(self, action: str, request: Request, fault: str | None) -> Reply:
        self.fault = fault
        self.step_tasks()
        try:
            self.check(action, request)
            data = getattr(self, action)(**match_route(request)[1], **request.parameters)
            if action == "websocket":
                return fake_console.accept(request, data, self.console)
            return Reply(200, json.dumps({"data": data}))
        except RefusalError as refusal:
            body: dict[str, Any] = {"data": None, "errors": refusal.errors}
            body |= {} if self.old else {"message": f"{refusal}\n"}
            return Reply(refusal.status, json.dumps(body), str(refusal))

    def check(self, action: str, request: Request) -> None:
        if action == "unknown":
            raise RefusalError(f"Method '{request.method} {request.path}' not implemented", 501)
        if self.fault == "throttle":
            raise RefusalError("Too Many Requests", 429)
        if self.fault == "refuse":
            raise RefusalError("Permission check failed", 403)
        if self.fault == "expire":
            self.ticket += "renewed"
        has_ticket = unquote(request.headers.get("cookie", "")) == f"PVEAuthCookie={self.ticket}"
        may_write = request.method == "GET" or request.headers["CSRFPreventionToken"] == "csrf"
        has_token = request.headers["authorization"] == TOKEN
        if not (action == "login" or has_token or (has_ticket and may_write)):
            raise RefusalError("authentication failure", 401)
        names = ROUTES[action][2].split()
        required = {name[:-1] for name in names if name.endswith("!")}
        unknown = request.parameters.keys() - required - set(names)
        if wrong := unknown | (required - request.parameters.keys()):
            raise bad_parameters(dict.fromkeys(wrong, "unknown or missing"))

    def step_tasks(self) -> None:
        for upid, steps in list(self.running.items()):
            try:
                next(steps)
            except (StopIteration, RefusalError) as end:
                exit_status = "OK" if isinstance(end, StopIteration) else str(end)
                ending = {"status": "stopped", "exitstatus": exit_status, "endtime": 1}
                self.started[upid] = ending | self.started[upid] | {"status": "stopped"}
                del self.running[upid]

    def fork(self, node: str, kind: str, vmid: str, steps: Iterator[None]) -> str:
        upid = f"UPID:{node}:{len(self.started):08X}:0:0:{kind}:{vmid}:deploy@pve!plan:"
        self.started[upid] = {"upid": upid, "node": node, "type": kind, "status": "running"}
        if self.fault == "warn":
            self.started[upid]["exitstatus"] = "WARNINGS: 1"
        self.running[upid] = steps
        return upid

    def change(self, node: str, vmid: str, kind: str, work: Callable[[Machine], Any]) -> str:
        fails = self.fault == "fail_task"
        if lock := self.vm(node, vmid)["config"].get("lock"):
            raise RefusalError(f"VM is locked ({lock})")

        def steps() -> Iterator[None]:
            yield
            if fails:
                raise RefusalError("the task went wrong")
            work(self.vm(node, vmid))

        return self.fork(node, kind, vmid, steps())

    def vm(self, node: str, vmid: str) -> Machine:
        if self.vms.get(vmid, {}).get("node") != node:
            file = f"nodes/{node}/qemu-server/{vmid}.conf"
            raise RefusalError(f"Configuration file '{file}' does not exist")
        return self.vms[vmid]

    def login(self, username: str, password: str) -> dict[str, str]:
        if (username, password) != ("deploy@pve", "example-password"):
            raise RefusalError("authentication failure", 401)
        return {"username": username, "ticket": self.ticket, "CSRFPreventionToken": "csrf"}

    def number(self, number: int | str) -> int | str:
        return str(number) if self.old else int(number)

    def nextid(self, vmid: str | None = None) -> int | str:
        if vmid in self.vms:
            raise bad_parameters({"vmid": f"VM {vmid} already exists"})
        return self.number(vmid or next(n for n in range(100, 9000) if str(n) not in self.vms))

    def resources(self, **_: str) -> list[dict[str, Any]]:
        """The index lags: it has yet to learn the name and state of what was made here."""
        return [
            {"type": "qemu", "vmid": self.number(vmid), "node": vm["node"], "status": "unknown"}
            | ({"template": self.number(1)} if vmid == "9000" else {})
            for vmid, vm in self.vms.items()
            if not self.pool_only or vm.get("pool")
        ]

    def tasks(self) -> list[dict[str, Any]]:
        return list(self.started.values())

    def task(self, node: str, upid: str) -> dict[str, Any]:
        if self.started.get(upid, {}).get("node") != node:
            raise bad_parameters({"upid": "no such task"})
        return self.started[upid]

    def clone(self, node: str, vmid: str, newid: str, **given: str) -> str:
        fault, template = self.fault, self.vm(node, vmid)["config"]
        if given.get("full") != "1":
            for name in given.keys() & {"storage", "format"}:
                raise RefusalError(f"parameter '{name}' not allowed for linked clones")

        def claim(rival_comes_now: bool) -> None:
            if rival_comes_now:
                self.add(newid, f"rival-{newid}")
            if newid in self.vms:
                raise RefusalError(f"unable to create VM {newid}: config file already exists")

        def steps() -> Iterator[None]:
            yield
            claim(fault == "collide_in_task")
            vm = self.vms[newid] = {"node": node, "status": "stopped", "config": {"lock": "clone"}}
            yield from [None] * 5
            if fault == "fail_task":
                del self.vms[newid]
                raise RefusalError("clone failed: no space left on device")
            config = template | {"name": given["name"], "description": given["description"] + "\n"}
            del config["template"]
            vm.update(config=config, node=given.get("target", node), pool=given.get("pool"))

        claim(fault == "collide")
        return self.fork(node, "qmclone", vmid, steps())

    def config(self, node: str, vmid: str) -> dict[str, Any]:
        return dict(self.vm(node, vmid)["config"])

    def configure(self, node: str, vmid: str, **settings: str) -> str:
        if not re.fullmatch(r"[-%\w.!~*'()]*", settings.get("sshkeys", "")):
            raise bad_parameters({"sshkeys": "invalid urlencoded string"})
        return self.change(node, vmid, "qmconfig", lambda vm: vm["config"].update(settings))

    def resize(self, node: str, vmid: str, disk: str, size: str) -> str:
        return self.change(node, vmid, "resize", lambda vm: vm.update(resized=f"{disk}={size}"))

    def status(self, node: str, vmid: str) -> dict[str, Any]:
        vm = self.vm(node, vmid)
        if "stops_in" in vm:
            vm["stops_in"] -= 1
            vm["status"] = "stopped" if vm["stops_in"] < 0 else "running"
        return {"vmid": self.number(vmid), "status": vm["status"]}

    def start(self, node: str, vmid: str) -> str:
        def boot(vm: Machine) -> None:
            if vm["status"] == "running":
                raise RefusalError(f"VM {vmid} already running")
            vm["status"] = "running"

        return self.change(node, vmid, "qmstart", boot)

    def stop(self, node: str, vmid: str) -> str:
        if delay := self.stop_delay:
            return self.change(node, vmid, "hastop", lambda vm: vm.setdefault("stops_in", delay))
        return self.change(node, vmid, "qmstop", lambda vm: vm.update(status="stopped"))

    def delete(self, node: str, vmid: str, **_: str) -> str:
        if self.vm(node, vmid)["config"].get("protection"):
            raise RefusalError(f"can't remove VM {vmid} - protection mode enabled")
        if self.vm(node, vmid)["status"] == "running":
            raise RefusalError(f"VM {vmid} is running - destroy failed")
        return self.change(node, vmid, "qmdestroy", lambda _: self.vms.pop(vmid))

    def ask_agent(self, node: str, vmid: str) -> None:
        if self.vm(node, vmid)["status"] != "running":
            raise RefusalError(f"VM {vmid} is not running")
        self.agent_delay -= 1
        if self.agent_delay >= 0:
            raise RefusalError("QEMU guest agent is not running")

    def interfaces(self, node: str, vmid: str) -> dict[str, Any]:
        self.ask_agent(node, vmid)
        cards = [
            ("lo", "00:00:00:00:00:00", ["127.0.0.1"]),
            ("docker0", "02:42:00:00:00:01", ["192.0.2.250"]),
            ("Ethernet", MAC.lower(), ["fe80::1%4", "2001:db8::1", self.address]),
        ]
        result = [
            {
                "name": name,
                "hardware-address": mac,
                "ip-addresses": [{"ip-address": a} for a in ips],
            }
            for name, mac, ips in cards
        ]
        return {"result": result}

    def agent_info(self, node: str, vmid: str) -> dict[str, Any]:
        self.ask_agent(node, vmid)
        commands = {"guest-ping": True, "guest-file-open": self.reads_files}
        listed = [{"name": name, "enabled": is_on} for name, is_on in commands.items()]
        return {"result": {"supported_commands": listed}}

    def termproxy(self, node: str, vmid: str, serial: str) -> dict[str, Any]:
        if serial not in self.vm(node, vmid)["config"]:
            raise RefusalError(f"serial interface '{serial}' is not configured")
        return {"user": "deploy@pve", "ticket": f"PVEVNC:{vmid}::a+b/=", "port": self.number(5900)}

    def websocket(self, node: str, vmid: str, port: str, vncticket: str) -> str:
        """The line that the client must begin with."""
        proxy = self.termproxy(node, vmid, "serial0")
        if (port, vncticket) != (str(proxy["port"]), proxy["ticket"]):
            raise RefusalError("permission denied - invalid PVEVNC ticket", 401)
        return f"{proxy['user']}:{vncticket}\n"

    def read_file(self, node: str, vmid: str, file: str) -> dict[str, str]:
        self.ask_agent(node, vmid)
        if not self.reads_files:
            raise RefusalError("Agent error: the command is not allowed")
        if file not in self.files:
            raise RefusalError(f"Agent error: failed to open file '{file}'")
        return {"content": self.stale_reads.pop() if self.stale_reads else self.files[file]}


def main(folder: Path) -> None:
    key, certificate = folder / "proxmox.key", folder / "proxmox.pem"
    request = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=pve1 "
        "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    )
    files = ["-keyout", str(key), "-out", str(certificate)]
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    cloud = Proxmox()
    digest = hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate.read_text())).digest()
    cloud.fingerprint = digest.hex(":").upper()
    serve(cloud, 8006, tls)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
