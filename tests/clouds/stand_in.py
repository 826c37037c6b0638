"""What the stand-ins share: an HTTP server with faults, and the test's channel to it.

The test writes one JSON line, `[method, arguments]`, and reads one back. The stand-in ends when
its stdin closes.
"""

import json
import random
import ssl
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BufferedIOBase
from typing import Any
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    parameters: dict[str, str]
    headers: Message
    body: bytes


@dataclass
class Reply:
    status: int
    body: str
    reason: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    # Goes on to read and write on the connection.
    then: Callable[[BufferedIOBase, BufferedIOBase], None] | None = None


@dataclass
class Fault:
    """`do` is `throttle`, `refuse`, `drop` (the request), `lose` (the reply), `gateway` (a 502
    after the work is done), `hold` (the reply, for ever), `pause` (until `resume`), `garbage`,
    or one of the cloud's own."""

    on: str
    do: str
    skip: int = 0
    times: int = 1


class Cloud:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.calls: list[dict[str, Any]] = []
        self.faults: list[Fault] = []
        self.dice = random.Random(0)
        self.fault_rate = 0.0
        self.held = 0
        self.resumed = threading.Event()
        self.gatherings: dict[str, threading.Barrier] = {}
        # The date of every reply.
        self.clock = time.time()

    def action(self, request: Request) -> str:
        raise NotImplementedError

    def answer(self, action: str, request: Request, fault: str | None) -> Reply:
        raise NotImplementedError

    def inject(self, **fault: Any) -> None:
        self.faults.append(Fault(**fault))

    def resume(self) -> None:
        self.resumed.set()

    def gather(self, on: str, count: int) -> None:
        """The next such calls wait until that many have come."""
        self.gatherings[on] = threading.Barrier(count, lambda: self.disperse(on), timeout=60)

    def disperse(self, action: str) -> None:
        del self.gatherings[action]

    def shake(self, seed: int, rate: float) -> None:
        """From now on, that share of all calls meets some passing fault."""
        self.dice.seed(seed)
        self.fault_rate = rate

    def set(self, **settings: Any) -> None:
        for name, value in settings.items():
            getattr(self, name)
            setattr(self, name, value)

    def get(self, name: str) -> Any:
        return getattr(self, name)

    def next_fault(self, action: str) -> str | None:
        for fault in self.faults:
            if fault.on == action and fault.times > 0:
                fault.skip -= 1
                if fault.skip < 0:
                    fault.times -= 1
                    return fault.do
        if self.dice.random() < self.fault_rate:
            return self.dice.choice(["throttle", "drop", "lose", "gateway"])
        return None

    def handle(self, request: Request) -> Reply | None:
        action = self.action(request)
        if gathering := self.gatherings.get(action):
            gathering.wait()
        with self.lock:
            fault = self.next_fault(action)
            self.calls.append({"action": action, "fault": fault, **request.parameters})
            if fault == "drop":
                return None
            reply = self.answer(action, request, fault)
            self.held += fault in ("hold", "pause")
        match fault:
            case "hold":
                threading.Event().wait()
            case "pause":
                self.resumed.wait()
            case "lose":
                return None
            case "gateway":
                return Reply(502, "<html>Bad Gateway</html>")
            case "garbage":
                return Reply(200, "<html><body>Sign in to this network</body></html>")
        return reply


def serve(cloud: Cloud, port: int, tls: ssl.SSLContext | None = None) -> None:
    class Handler(BaseHTTPRequestHandler):
        def respond(self) -> None:
            url = urlsplit(self.path)
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            parameters = dict(parse_qsl(url.query or body.decode(), keep_blank_values=True))
            reply = cloud.handle(Request(self.command, url.path, parameters, self.headers, body))
            if reply:
                self.send_response(reply.status, reply.reason)
                self.send_header("content-length", str(len(reply.body.encode())))
                for name, value in reply.headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.body.encode())
                if reply.then:
                    reply.then(self.rfile, self.wfile)

        def date_time_string(self, timestamp: float | None = None) -> str:
            return super().date_time_string(timestamp or cloud.clock)

        do_GET = do_POST = do_PUT = do_DELETE = respond  # noqa: N815

        def log_message(self, *_: Any) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    server = Server(("127.0.0.1", port), Handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    obey(cloud)


def obey(cloud: Cloud) -> None:
    for line in sys.stdin:
        method, arguments = json.loads(line)
        with cloud.lock:
            print(json.dumps(getattr(cloud, method)(**arguments)), flush=True)
