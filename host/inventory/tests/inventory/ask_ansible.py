"""Reads cases as JSON from stdin, and writes Ansible's answers into each case's folder.

Ansible takes most of a second to import and keeps global state, so it is imported once and each
case runs in a fork.
"""

import json
import multiprocessing
import os
import sys

from ansible.cli.inventory import InventoryCLI
from ansible.errors import AnsibleError


def answer(case):
    os.chdir(case["folder"])
    sources = [word for source in case["sources"] for word in ("-i", source)]
    command = InventoryCLI(
        ["ansible-inventory", *sources, "--playbook-dir", "p", "--list", "--output", "list.json"]
    )
    try:
        command.run()
    except SystemExit as stop:
        if stop.code:
            raise
    with open("selections.json", "w") as file:
        json.dump([select(command.inventory, pattern) for pattern in case["patterns"]], file)


def select(inventory, pattern):
    """What `--limit` does."""
    inventory.subset(pattern)
    try:
        return sorted(host.name for host in inventory.get_hosts("all"))
    except AnsibleError:
        return []


for case in json.load(sys.stdin):
    process = multiprocessing.get_context("fork").Process(target=answer, args=(case,))
    process.start()
    process.join()
    if process.exitcode:
        sys.exit(f"Ansible failed on {case}")
