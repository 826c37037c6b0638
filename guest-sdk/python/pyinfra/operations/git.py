"""git's settings and checkouts."""

import re

from pyinfra.api.command import Call
from pyinfra.api.exceptions import OperationValueError
from pyinfra.api.operation import Commands, mapped


@mapped
def config(
    key: str, value: str, multi_value: bool = False, repo: str | None = None, system: bool = False
) -> Commands:
    where = {"repo": repo} if repo else {"system": system}
    yield Call("git.config", key=key, value=str(value), multi_value=multi_value, **where)


@mapped
def repo(
    src: str,
    dest: str,
    branch: str | None = None,
    pull: bool = True,
    rebase: bool = False,
    user: str | None = None,
    group: str | None = None,
    ssh_keyscan: bool = False,
    update_submodules: bool = False,
    recursive_submodules: bool = False,
    depth: int | None = None,
    *,
    fetch_tags: bool = False,
) -> Commands:
    """`rebase` matters only with local commits, which the step refuses. Tags are always found."""
    if ssh_keyscan:
        remote = re.match(r"(?:ssh://)?[\w.-]+@([\w.-]+)(?::(\d+)/)?", src)
        if remote is None:
            raise OperationValueError("`ssh_keyscan` needs a `src` such as git@example.com:app")
        port = int(remote[2]) if remote[2] and src.startswith("ssh://") else 22
        yield Call("server.known_host", hostname=remote[1], port=port, user=user)
    yield Call(
        "git.repo",
        src=src,
        dest=dest,
        branch=branch,
        pull=pull,
        user=user,
        group=group,
        depth=depth,
        update_submodules=update_submodules,
        recursive_submodules=update_submodules and recursive_submodules,
    )
