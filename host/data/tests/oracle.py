"""Prints what each of the named engines makes of each source, or null for an error."""

import json
import sys
from collections.abc import Callable

import jinja2
from ansible.parsing.dataloader import DataLoader
from ansible.plugins.filter.core import FilterModule
from ansible.plugins.loader import init_plugin_loader
from ansible.template import Templar, trust_as_template

init_plugin_loader()
engines, sources, variables = map(json.loads, sys.argv[1:])
templar = Templar(DataLoader(), variables)
plain = jinja2.Environment(undefined=jinja2.StrictUndefined)
added = FilterModule().filters().keys() - plain.filters.keys()


def by_ansible(source: str) -> str:
    return templar.template(trust_as_template(source))


def by_jinja2(source: str) -> str:
    """Ansible answers for the filters that only it has."""
    if any(f"| {name}" in source or f"map('{name}')" in source for name in added):
        return by_ansible(source)
    return plain.from_string(source).render(variables)


def attempt(render: Callable[[str], str], source: str) -> str | None:
    try:
        return render(source)
    except Exception:
        return None


renderers = {"jinja2": by_jinja2, "ansible": by_ansible}
print(json.dumps([[attempt(renderers[name], it) for name in engines] for it in sources]))
