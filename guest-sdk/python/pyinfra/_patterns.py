"""grep's and sed's patterns, and fnmatch's, in the syntax that the catalogue reads."""

import re

_CLASSES = "alnum alpha blank cntrl digit graph lower print punct space upper xdigit"
_ESCAPES = {"<": r"\b{start}", ">": r"\b{end}", "`": "^", "'": "$", "t": r"\t", "n": r"\n"}
_ESCAPES |= {letter: "\\" + letter for letter in "wWsSbBr"}
_TOKEN = re.compile(r"\[\^?+\]?+(?:\[:\w+:\]|[^\]])*+\]|\\.|.", re.DOTALL)
_MEMBER = re.compile(r"\[:(\w+):\]|(.)-(.)|(.)", re.DOTALL)
_INTERVAL = re.compile(r"(\d*)(,?)(\d*)")


class UnsupportedPatternError(Exception):
    """grep would take it. What grep too would refuse is a `ValueError`."""


def literal(text: str) -> str:
    return re.sub(r"[\\.+*?()|\[\]{}^$&~-]", r"\\\g<0>", text)


def translate(pattern: str, *, extended: bool) -> str:
    """From a POSIX regular expression with GNU's additions."""
    operators = {(c if extended else "\\" + c): c for c in "(){|+?"} | {"*": "*"}
    tokens = _TOKEN.findall(pattern)
    out: list[str] = []
    # Where each open group starts in `out`, and where what a `*` would repeat does.
    groups: list[int] = []
    atom: int | None = None
    is_repeated = False
    while tokens:
        token = tokens.pop(0)
        operator = operators.get(token)
        if operator in ("*", "+", "?", "{") and atom is not None:
            repeat = _interval(tokens, extended) if operator == "{" else operator
            if repeat is not None:
                if is_repeated:
                    # `a*?` would otherwise be read as lazy.
                    out[atom:] = ["(?:", *out[atom:], ")"]
                out.append(repeat)
                is_repeated = True
                continue
        atom, is_repeated = len(out), False
        if operator == "(":
            groups.append(len(out))
        if operator in ("(", "|"):
            out.append(operator)
            atom = None
        elif operator == ")" and groups:
            out.append(")")
            atom = groups.pop()
        elif operator == ")" and not extended:
            raise ValueError(r"`\)` closes no group")
        elif token == "^" and (extended or not out or out[-1] in ("(", "|")):
            out.append("^")
            atom = None
        elif token == "$" and (extended or not tokens or operators.get(tokens[0]) in (")", "|")):
            out.append("$")
        else:
            out.append(_atom(token))
    if groups:
        raise ValueError("a group is not closed")
    return "".join(out)


def _interval(tokens: list[str], extended: bool) -> str | None:
    """Takes the rest of `{2,5}` from `tokens`. In an extended pattern any other `{` is itself."""
    closing = "}" if extended else r"\}"
    end = tokens.index(closing) if closing in tokens else 0
    found = _INTERVAL.fullmatch("".join(tokens[:end])) if end else None
    if found is None:
        if extended:
            return None
        raise ValueError(r"`\{` starts no count")
    del tokens[: end + 1]
    return f"{{{found[1] or 0}{found[2]}{found[3]}}}"


def _atom(token: str) -> str:
    if token in ("[", "\\"):
        raise ValueError(f"`{token}` is not completed")
    if token[0] == "[":
        return _bracket(token[1:-1])
    if token[0] != "\\":
        return token if token == "." else literal(token)
    if token[1] in "123456789":
        raise UnsupportedPatternError(f"the back-reference `{token}` in a pattern")
    return _ESCAPES.get(token[1]) or literal(token[1])


def _bracket(inside: str) -> str:
    out = "[^" if inside.startswith("^") else "["
    for name, low, high, single in _MEMBER.findall(inside.removeprefix("^")):
        if name and name not in _CLASSES.split():
            raise ValueError(f"there is no class `{name}`")
        if low > high:
            raise ValueError(f"the range `{low}-{high}` runs backwards")
        out += f"[:{name}:]" if name else literal(single) or f"{literal(low)}-{literal(high)}"
    return out + "]"


def has_groups(replacement: str) -> bool:
    return any(token[1:].isdigit() for token in re.findall(r"\\.", replacement))


def replacement(text: str, *, for_pattern: bool) -> str:
    """From sed's, in which pyinfra makes `&` stand for itself."""

    def convert(found: re.Match[str]) -> str:
        letter = found[0][-1]
        if letter.isdigit():
            return f"${{{letter}}}"
        return {"n": "\n", "t": "\t", "$": "$$" if for_pattern else "$"}.get(letter, letter)

    return re.sub(r"\\[\dnt\W]|\$", convert, text)


def file_globs(pattern: str, roots: list[str]) -> list[str]:
    """From a pattern for a file's whole path, which may start with one of `roots`."""
    for root in roots:
        if pattern.startswith(prefix := root.rstrip("/") + "/"):
            return folder_globs(pattern.removeprefix(prefix))
    if "/" not in pattern:
        return [_braces(pattern)]
    return ["/**" + glob for glob in folder_globs(pattern.removeprefix("*/"))]


def folder_globs(pattern: str) -> list[str]:
    """From a pattern for a path below the top, in which `*` also crosses folders."""
    first, *rest = re.split(r"\*+", _braces(pattern.removeprefix("./").strip("/")))
    if len(rest) > 6:
        raise ValueError(f"`{pattern}` has more than 6 `*`")
    globs = ["/" + first]
    for part in rest:
        globs = [glob + star + part for glob in globs for star in ("*", "*/**/*")]
    return globs


def _braces(pattern: str) -> str:
    return re.sub(r"[{}\\]", r"\\\g<0>", pattern)
