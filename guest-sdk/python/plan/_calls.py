"""Operations and facts by name. The typed functions end here too."""

from collections.abc import Mapping
from typing import Any

from wit_world.imports import facts, operations

from plan._registry import Signature, registry
from plan._runtime import call_path, checked_name
from plan._scope import encode_options
from plan._steps import Step
from plan._values import decode, encode


def operation(kind: str, /, **keywords: object) -> Step:
    """Adds a step by its kind: `operation("files.directory", path="/srv", sudo=True)`."""
    kind = checked_name(kind, "the kind of an operation")
    args, own = _split(keywords, registry()["operations"].get(kind))
    options = encode_options(own, kind)
    return Step(operations.emit(kind, encode(args, kind), options, call_path()))


def fact(name: str, /, **keywords: object) -> Any:
    """Reads a fact by its name, as plain data: `fact("files.sha256", path="/etc/motd")`."""
    name = checked_name(name, "the name of a fact")
    args, own = _split(keywords, registry()["facts"].get(name))
    tree = facts.get(name, encode(args, name), encode_options(own, name), call_path())
    return decode(tree) if tree else None


def _split(
    keywords: Mapping[str, object], signature: Signature | None
) -> tuple[dict[str, object], dict[str, object]]:
    """What is unknown counts as an argument, for `plan` to refuse with its own hint."""
    args: dict[str, object] = {}
    options: dict[str, object] = {}
    known = registry()["options"]
    for key, value in keywords.items():
        is_option = key in known or key in ("name", "when")
        if is_option and signature is not None:
            is_option = key not in signature["required"] and key not in signature["optional"]
        (options if is_option else args)[checked_name(key, "a keyword")] = value
    return args, options
