"""What a file is, from its syntax alone. `plan` goes by it to hide inventories."""

import ast
import json
import re
from collections.abc import Iterable, Iterator

_LISTS = (ast.List, ast.Tuple, ast.ListComp, ast.GeneratorExp)


def of(name: str, source: str, password_keys: list[str]) -> str:
    module = ast.parse(source)
    nodes = list(ast.walk(module))
    statements = [list(_own_nodes(node)) for node in nodes if isinstance(node, ast.stmt)]
    imported = [path.split(".") for node in nodes for path in _imported(node)]
    own = [part for path in imported if path[0] not in ("plan", "pyinfra") for part in path]
    loaded = _texts(statements, beside=("include", "import_module", "__import__"))
    outline = {
        "calls_operations": any(path[:2] == ["pyinfra", "operations"] for path in imported),
        "imports_plan": any(path[0] == "plan" for path in imported),
        "defines_hosts": any(map(_is_group, module.body)) or any(map(_holds_host, nodes)),
        "gives_password": any(key in password_keys for it in statements for key in _keys(it)),
        "imports": own + re.findall(r"\w+", " ".join(loaded)),
        "opens": _texts(statements, beside=("open", "read_text", "read_bytes")),
        "config_passwords": [key for node in nodes for key in _config_passwords(node, name)],
    }
    return json.dumps(outline)


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Without the statements inside it."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += (it for it in ast.iter_child_nodes(node) if not isinstance(it, ast.stmt))


def _word(node: ast.AST) -> object:
    return getattr(node, "id", None) or getattr(node, "attr", None)


def _text(node: ast.AST | None) -> str:
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
    return getattr(node, "value", "").encode(errors="replace").decode() if is_text else ""


def _leftmost(value: ast.expr) -> Iterator[ast.expr]:
    """It, and the expressions inside it that start where it does."""
    yield value
    start = (value.lineno, value.col_offset)
    for part in ast.iter_child_nodes(value):
        if isinstance(part, ast.expr) and (part.lineno, part.col_offset) == start:
            yield from _leftmost(part)


def _starts_with(value: ast.expr, kinds: tuple[type, ...], names: tuple[str, ...] = ()) -> bool:
    parts = _leftmost(value)
    return any(isinstance(it, kinds) or getattr(it, "id", None) in names for it in parts)


def _imported(node: ast.AST) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        return [f"{'.' * node.level}{node.module or ''}.{it.name}" for it in node.names]
    return [it.name for it in node.names] if isinstance(node, ast.Import) else []


def _texts(statements: list[list[ast.AST]], beside: tuple[str, ...]) -> list[str]:
    """Those of each statement that calls one of these functions."""

    def calls(nodes: list[ast.AST]) -> bool:
        return any(isinstance(it, ast.Call) and _word(it.func) in beside for it in nodes)

    return [text for nodes in filter(calls, statements) for text in map(_text, nodes) if text]


def _assigned(node: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            yield target, node.value


def _is_group(statement: ast.stmt) -> bool:
    """A public variable whose value starts as a list does, or stands in brackets."""
    return any(
        (value.end_lineno, value.end_col_offset) != (statement.end_lineno, statement.end_col_offset)
        or _starts_with(value, _LISTS)
        for target, value in _assigned(statement)
        if isinstance(target, ast.Name) and not target.id.startswith("_")
    )


def _holds_host(node: ast.AST) -> bool:
    """`(name, data)`, in a list or a call."""
    for child in ast.iter_child_nodes(node) if isinstance(node, (*_LISTS, ast.Call)) else ():
        data = child.elts[1:2] if isinstance(child, ast.Tuple) else []
        if data and _starts_with(data[0], (ast.Dict, ast.DictComp), ("dict",)):
            return True
    return False


def _keys(nodes: list[ast.AST]) -> Iterator[object]:
    """Those of a statement's dicts, and not a program's own variables or parameters."""
    makes_dict = any(_word(it) in ("dict", "update") for it in nodes)
    for node in nodes:
        pairs: Iterable[tuple[object, ast.expr]] = ()
        if isinstance(node, ast.Subscript):
            yield _text(node.slice)
        elif isinstance(node, ast.Dict):
            pairs = zip(map(_text, node.keys), node.values, strict=True)
        elif isinstance(node, ast.DictComp):
            pairs = [(_text(node.key), node.value)]
        elif makes_dict and isinstance(node, ast.keyword):
            pairs = [(node.arg, node.value)]
        elif makes_dict:
            pairs = [(_word(target), value) for target, value in _assigned(node)]
        for key, value in pairs:
            # What comes from the environment is not in the file.
            if not _starts_with(value, (), ("os", "environ", "getenv")):
                yield key


def _config_passwords(node: ast.AST, file: str) -> Iterator[object]:
    for target, value in _assigned(node):
        owner = _word(target.value) if isinstance(target, ast.Attribute) else None
        is_setting = owner == "config" or (owner is None and file == "config.py")
        is_none = isinstance(value, ast.Constant) and value.value is None
        if is_setting and _word(target) in ("SUDO_PASSWORD", "SU_PASSWORD") and not is_none:
            yield _word(target)
