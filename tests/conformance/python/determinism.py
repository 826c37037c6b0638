"""Reports what could differ between runs, and what it can reach beyond its project."""

import os
import random
import socket
import time
from collections.abc import Callable
from pathlib import Path

from plan import host, project, server


def say(text: str) -> None:
    server.shell("true", name=text)


def reached(*attempts: Callable[[], object]) -> str:
    for attempt in attempts:
        try:
            attempt()
        except (OSError, KeyError):
            continue
        return "reached"
    return "nothing"


say(f"time {int(time.time())}")
say(f"random {random.random()} {random.Random().random()}")
say(f"order {','.join({str(number) for number in range(20)})}")

address, outside = ("127.0.0.1", host.data.port), host.data.outside
say(f"network {reached(lambda: socket.socket().connect(address))}")
say(f"environment {reached(lambda: os.environ['PLAN_CONFORMANCE'])}")
say(f"outside {reached(Path(outside).read_bytes, lambda: project.read_bytes(outside))}")
