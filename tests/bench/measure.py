"""Timing a command, and holding a figure against its target."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
WORKLOADS = REPOSITORY / "tests/workloads"
PEERS = Path(sys.executable).parent

Words = Sequence[str | Path]


@dataclass(frozen=True)
class Result:
    seconds: float
    mebibytes: float
    """The peak of the largest process on the controller."""
    stdout: str
    stderr: str


def require(holds: bool, what: str) -> None:
    """A figure for work that was not done is worthless, so this ends the run."""
    if not holds:
        sys.exit(f"not the same work: {what}")


def says(text: str) -> Callable[[Result], None]:
    def check(result: Result) -> None:
        output = result.stdout + result.stderr
        require(text in output, f"{text!r} is missing from:\n{output[-2000:]}")

    return check


@dataclass(frozen=True)
class Bench:
    binaries: Path
    scratch: Path
    runs: int
    shrink: int
    with_peers: bool
    missed: list[str]

    @property
    def plan(self) -> Path:
        return self.binaries / "plan"

    def size(self, full: int) -> int:
        return max(1, full // self.shrink)

    def write(self, name: str, text: str) -> Path:
        path = self.scratch / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def build(self, source: str) -> Path:
        wasm = self.scratch / f"{Path(source).name}.wasm"
        self.run([self.plan, "build", REPOSITORY / source, "-o", wasm])
        return wasm

    def run(self, command: Words, env: Mapping[str, str] | None = None) -> Result:
        """Output goes to files, so that reading it takes none of the command's time."""
        memory, stdout, stderr = (self.scratch / f".{name}" for name in ("peak", "out", "err"))
        with stdout.open("wb") as out, stderr.open("wb") as err:
            start = time.perf_counter()
            status = subprocess.call(
                ["/usr/bin/time", "-f", "%M", "-o", memory, *command],
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                cwd=self.scratch,
                env={**os.environ, **(env or {})},
            )
            seconds = time.perf_counter() - start
        printed, said = stdout.read_text(), stderr.read_text()
        require(status == 0, f"{command} exited with {status}:\n{printed[-2000:]}{said[-2000:]}")
        return Result(seconds, int(memory.read_text()) / 1024, printed, said)

    def measure(
        self,
        label: str,
        command: Words,
        check: Callable[[Result], None],
        *,
        before: Callable[[], object] = lambda: None,
        once: bool = False,
        env: Mapping[str, str] | None = None,
    ) -> Result:
        """The median, after a run that warms the caches. Every run is checked."""
        results = []
        for _ in range(1 if once else self.runs + 1):
            before()
            result = self.run(command, env)
            check(result)
            results.append((result.seconds, result.mebibytes))
        times, peaks = zip(*(results if once else results[1:]), strict=True)
        median = Result(statistics.median(times), max(peaks), result.stdout, result.stderr)
        spread = f"{min(times):.3f} to {max(times):.3f}" if len(times) > 1 else "one run"
        figures = f"{median.seconds:9.3f} s {median.mebibytes:6.0f} MiB"
        print(f"  {label:<44}{figures}  ({spread})", flush=True)
        return median

    def at_most(self, label: str, figure: float, target: float) -> None:
        self._judge(label, figure, f"at most {target:.4g}", figure <= target)

    def at_least(self, label: str, figure: float, target: float) -> None:
        self._judge(label, figure, f"at least {target:.4g}", figure >= target)

    def _judge(self, label: str, figure: float, target: str, is_met: bool) -> None:
        print(f"  > {label}: {figure:.2f}, for {target}: {'met' if is_met else 'MISSED'}")
        if not is_met:
            self.missed.append(label)
