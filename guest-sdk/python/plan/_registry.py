"""What the SDK needs to know of the registry.

`plan` hands it over at run time, so a new operation does not build the interpreter again.
"""

import json
from functools import cache
from typing import TypedDict

from wit_world.imports import project

# None for a plain value, a record's name, or "list" or "map" with the type of the items.
type Result = str | list[Result] | None


class Signature(TypedDict):
    required: list[str]
    optional: list[str]
    result: Result


class Registry(TypedDict):
    options: list[str]
    operations: dict[str, Signature]
    facts: dict[str, Signature]
    records: dict[str, dict[str, Result]]


@cache
def registry() -> Registry:
    loaded: Registry = json.loads(project.read("bundle:registry"))
    return loaded
