from typing import Annotated, Literal

from plan import facts, fail, files
from plan.module import HostPath, Mode, Module

module = Module(
    "greeter",
    version="1.0",
    doc="Greets.",
    needs={"operations": ["files.template"], "facts": ["server.os"], "write": ["/"], "local": True},
)


@module.operation
def greet(
    path: Annotated[HostPath, "Where to."],
    names: list[str],
    word: Literal["Hello", "Bye"] = "Hello",
    mode: Mode | None = None,
) -> int:
    """Writes a greeting."""
    if not names:
        fail("nobody to greet")
    files.template("templates/greeting.j2", path, vars={"word": word, "names": names}, mode=mode)
    return len(names)


@module.fact
def system() -> str:
    return facts.server.os()
