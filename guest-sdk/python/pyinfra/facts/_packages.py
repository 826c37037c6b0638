"""What the facts about packages share."""

from pyinfra.api.facts import Reader


def versions(read: Reader, fact: str, program: str, **args: object) -> dict[str, set[str]]:
    """Each name's versions. A host without `program` has no such packages."""
    if "/" in program:
        is_there = read("files.stat", path=program, follow=True)
    else:
        is_there = read("server.which", command=program)
    found: dict[str, set[str]] = {}
    for name, version in (read(fact, **args) if is_there else {}).items():
        each = [version] if isinstance(version, str) else version
        found.setdefault(name.partition(":")[0], set()).update(each)
    return found
