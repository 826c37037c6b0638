"""A module with one custom fact, for Unix and for Windows."""

from plan import facts, fail
from plan.module import Module

# A session without a terminal, such as this one, is not among those that `who` lists.
UNIX = "id -un && who 2>/dev/null | cut -d ' ' -f 1"
# .NET gives the user of this session, and `quser` those of the others, where Windows has it.
# With nobody logged on `quser` writes to stderr, which PowerShell 5.1 would take for an error.
POWERSHELL = (
    "$ErrorActionPreference = 'Continue'; "
    "[Environment]::UserName; if (Get-Command quser -ErrorAction Ignore) "
    "{ quser 2>$null | Select-Object -Skip 1 | ForEach-Object { -split $_.Substring(1) "
    "| Select-Object -First 1 } }; exit 0"
)

module = Module(
    "users",
    version="1.0.0",
    doc="Tells who is on a host.",
    needs={
        "facts": ["server.os", "server.command"],
        "commands": [UNIX, POWERSHELL],
        "privilege": ["root"],
        "local": True,
    },
)


@module.fact
def present_users() -> list[str]:
    """The users who have a session now, sorted. The one that `plan` runs as is among them."""
    output = facts.server.command(POWERSHELL if facts.server.os() == "Windows" else UNIX)
    if output.status != 0:
        fail(f"cannot tell who is logged in: {output.stderr.strip()}")
    return sorted({name.strip() for name in output.stdout.splitlines() if name.strip()})
