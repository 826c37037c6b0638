"""A template's source, variables and settings."""

from collections.abc import Mapping

from plan._tagged import Tagged
from pyinfra._plain import plain
from pyinfra._refusals import refuse
from pyinfra._uploads import content, in_project
from pyinfra.api.host import host
from pyinfra.api.inventory import inventory
from pyinfra.api.state import state

# Settings of Jinja that a deploy may spell out, since they are so already.
_AS_THEY_ARE = {"autoescape": False, "extensions": []}


def template(src: object, data: Mapping[str, object]) -> dict[str, object]:
    """`src` and `vars`. `plan` itself gives templates `host` and `inventory`."""
    variables = {
        name: plain(value, name)
        for name, value in data.items()
        if value is not state and (name != "inventory" or value is not inventory)
    }
    if host.data._differs_from_inventory():
        variables.setdefault("host", plain(host, "host"))
    source = Tagged("inline", content(src)) if hasattr(src, "read") else in_project(src)
    # Jinja2 ends a template's lines so, however the file was saved.
    return {"src": source, "vars": variables, "newline_sequence": "\n"}


def jinja_settings(given: Mapping[str, object] | None) -> dict[str, object]:
    settings = {}
    for name, value in (given or {}).items():
        if name in ("trim_blocks", "lstrip_blocks", "newline_sequence"):
            settings[name] = value
        elif name not in _AS_THEY_ARE or value != _AS_THEY_ARE[name]:
            refuse(
                f"`{name}` in `jinja_env_kwargs`",
                "put Jinja2 in the project's `vendor` folder, render with it, and use files.put",
            )
    return settings
