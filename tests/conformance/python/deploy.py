"""Uses every feature of the contract. It must give the same steps as its twin in Rust."""

from datetime import timedelta
from pathlib import PurePosixPath

from plan import (
    all_of,
    any_of,
    fact,
    facts,
    fail,
    files,
    host,
    inventory,
    log,
    now,
    operation,
    project,
    scope,
    section,
    server,
)


def make(mistake: str) -> None:
    match mistake:
        case "fail":
            fail("no such luck")  # mistake: fail
        case "crash":
            raise ValueError("no such luck")  # mistake: crash
        case "data":
            print(host.data["absent"])  # mistake: data
        case "secret":
            print(f"{host.secret('token')}")  # mistake: secret
        case "typed":
            files.directory("d", mode="rwx")  # mistake: typed
        case _:
            operation("files.directory", onwer="x")  # mistake: untyped


def say(*words: object) -> None:
    """Puts what the deploy saw into a step's name, and so into its id."""
    texts = (str(word).lower() if isinstance(word, bool) else str(word) for word in words)
    server.shell("true", name=" ".join(texts))


def read_inventory() -> None:
    section("Inventory")
    data = host.data
    say("host", host.name, "in", ",".join(host.groups))
    say("web", "web" in host.groups, "db", "db" in host.groups)
    say("data", data.title, data.port + data.offset, data.ratio, data.debug)
    say("tags", ",".join(data["tags"]), "hard", data["limits"]["hard"])
    say("absent", data.get("absent", 7))
    say("all data", dict(data.items())["port"])
    say("hosts", len(inventory.hosts()), "unknown", len(inventory.hosts("unknown")))
    for other in inventory.hosts("db"):
        say("other", other.name, "in", ",".join(other.groups), "on", other.data.port)
    say("named", inventory.host("db-2").data.port)
    say("jitter", host.jitter % 1000)


def read_facts() -> None:
    section("Facts")
    say("os", facts.server.os())
    seed, link = facts.files.stat("seed/link", follow=True), facts.files.stat("seed/link")
    assert seed and link, "the test made them"
    say("stat", seed.kind, seed.mode, seed.size)
    say("link", link.target)
    say("missing", facts.files.stat("missing") is None)
    say("entries", ",".join(facts.files.entries("seed") or []))
    files.put("copy", content=facts.files.contents("seed/bytes"))
    output = facts.server.command("echo $KEY=42; exit 3", env={"KEY": "answer"})
    key, value = output.stdout.strip().split("=")
    say(f"command {key} is {value}, status {output.status}")
    say("untyped", fact("files.sha256", path="seed/bytes"))


def arguments() -> None:
    section("Arguments")
    files.directory("app", mode="750")
    files.directory(PurePosixPath("app") / "same", present=True, recursive=False)
    files.file(path="app/gone", present=False)
    files.put("app/motd", src="files/motd", mode="0640")
    files.put("app/empty", content="")
    files.put(b"app/caf\xe9", content=b"\x00\xff\n", name="Bytes")
    files.link("app/current", target="motd")
    files.line("app/lines", line="a = 1", pattern="^a =")
    files.block("app/lines", content="b = 2\n", marker="; {mark}")
    files.replace("app/lines", "", find=" = 2")
    files.sync("files/tree", "app/tree", exclude=["*.tmp", "*.bak"], delete=True)
    variables = {
        "title": "naïve ☃",
        "port": 80,
        "ratio": 1.5,
        "debug": False,
        "nothing": None,
        "tags": ("x", "y"),
        "nested": {"depth": 2},
        "limits": host.data.limits,
    }
    files.template("files/app.conf.j2", "app/app.conf", vars=variables)
    server.shell(
        ["cat > input", "exit 3"],
        chdir="app",
        stdin="fed\n",
        success_exit_codes=[0, 3],
        timeout=90.5,
        retries=2,
        retry_delay=0,
        sudo=False,
    )
    operation("files.directory", path="app/untyped", mode="700", retries=1, name="Untyped")


def conditions() -> None:
    section("Conditions")
    made = files.file("made")
    kept = files.directory("seed")
    broken = server.shell("false", ignore_errors=True)
    say("will change", made.will_change, kept.will_change)
    for name, condition in {
        "changed": made.changed,
        "unchanged": kept.changed,
        "succeeded": kept.succeeded,
        "failed": broken.failed,
        "not": ~broken.failed,
        "any": any_of([kept.changed]) | made.changed,
        "all": all_of(kept.changed) & made.changed,
    }.items():
        server.shell("true", name=name, when=condition)
    with scope(when=kept.changed):
        server.shell("true", name="outer fails", when=made.changed)
        # A fact is read whatever the scope's condition.
        say("scoped os", facts.server.os())
    with scope(when=made.changed):
        server.shell("true", name="inner fails", when=kept.changed)
        server.shell("true", name="both hold", when=broken.failed)


def scopes() -> None:
    section("Scopes")
    with scope(env={"A": "outer", "B": "outer"}, retries=1, ignore_errors=True):
        with scope(env={"B": "inner", "C": "inner"}, timeout=timedelta(minutes=1)):
            server.shell("echo $A $B $C > scoped", env={"C": "own"})
            server.shell("true", name="own options win", retries=0, ignore_errors=False)
            say("scoped fact", facts.server.command("printf $A-$B").stdout)
        say("outer scope")
    say("no scope")


def secrets() -> None:
    token = host.secret("token")
    files.put("secret-put", content="url=" + token.encoded("url") + "\n")
    files.template("files/secret.j2", "secret-template", vars={"token": token})
    command = "{ printf '%s, ' \"$TOKEN\"; cat; } > secret-shell"
    server.shell(command, env={"TOKEN": token}, stdin=token)


def runtime() -> None:
    section("Runtime")
    say("now", int(now().timestamp()))
    say("read", project.read_text("files/motd").strip())
    say("listed", ",".join(project.entries("files")))
    try:
        project.read_bytes("files/missing")
    except OSError:
        say("unreadable true")
    log.debug("a debug line")
    log.info("an info line")
    log.warning("a warning")  # the warning


if "mistake" in host.data:
    make(host.data.mistake)
else:
    read_inventory()
    read_facts()
    arguments()
    conditions()
    scopes()
    secrets()
    runtime()
