"""Checkouts, and git's settings."""

import re
import shlex
from typing import Any

from pyinfra.api.facts import FactBase


class _Git(FactBase):
    def requires_command(self, *args: Any, **kwargs: Any) -> str:
        return "git"


def _in(repo: str, *arguments: str) -> str:
    return f"[ ! -d {shlex.quote(repo)} ] || {shlex.join(['git', '-C', repo, *arguments])}"


class GitBranch(_Git):
    def command(self, repo: str) -> str:
        return _in(repo, "describe", "--all")

    def process(self, output: list[str]) -> str:
        return re.sub("^(heads|tags)/", "", output[0])


class GitTag(_Git):
    def command(self, repo: str) -> str:
        return _in(repo, "tag")

    def process(self, output: list[str]) -> list[str]:
        return output


class GitLocalCommit(_Git):
    def command(self, repo: str, ref: str = "HEAD") -> str:
        return _in(repo, "rev-parse", "--quiet", "--verify", ref) + " || true"


class GitConfig(_Git):
    default = dict

    def command(self, repo: str | None = None, system: bool = False) -> str:
        if repo:
            return _in(repo, "config", "--local", "--list")
        return f"git config {'--system' if system else '--global'} --list || true"

    def process(self, output: list[str]) -> dict[str, list[str]]:
        settings: dict[str, list[str]] = {}
        for key, _, value in (line.partition("=") for line in output):
            settings.setdefault(key, []).append(value)
        return settings
