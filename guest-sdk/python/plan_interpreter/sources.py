"""Imports the deploy's own modules: from the project, or from the bundle after `plan build`."""

import marshal
import os
import posixpath
import sys
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from importlib.abc import PathEntryFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from types import CodeType, ModuleType

from componentize_py_types import Err
from wit_world.imports import project as wit

import plan
from plan import project

# The absolute path of each module that was loaded.
loaded: set[str] = set()

may_quote = True


def stop_quoting() -> None:
    """Keeps lines of source out of errors."""
    global may_quote
    may_quote = False


def bundled(name: str) -> bytes | None:
    try:
        return wit.read(f"bundle:{name}")
    except Err:
        return None


@cache
def _carried() -> frozenset[str] | None:
    """The absolute paths of the sources in the bundle, if it has them."""
    try:
        return frozenset("/" + name for name in wit.read("bundle:sources").decode().split("\0"))
    except Err:
        return None


def read(path: str) -> bytes:
    path = _absolute(path)
    is_carried = path in (_carried() or ())
    return project.read_bytes(f"bundle:source{path}" if is_carried else path[1:])


def exists(path: str) -> bool:
    folder, name = posixpath.split(_absolute(path))
    return name in _names(folder)


def _absolute(path: str) -> str:
    return "/" + posixpath.abspath(path).lstrip("/")


@cache
def _names(folder: str) -> frozenset[str]:
    """Empty for what is no folder."""
    carried, prefix = _carried(), posixpath.join(folder, "")
    if carried is not None:
        below = (path.removeprefix(prefix) for path in carried if path.startswith(prefix))
        return frozenset(path.partition("/")[0] for path in below)
    try:
        return frozenset(wit.entries(folder[1:] or "."))
    except Err:
        return frozenset()


class Loader(SourceFileLoader):
    def get_data(self, path: str) -> bytes:
        return read(path)

    def get_code(self, fullname: str | None) -> CodeType:
        loaded.add(self.path)
        try:
            code: CodeType = marshal.loads(wit.read(f"bundle:compiled{self.path}"))
        except Err:
            pass
        else:
            return code
        return compile_as(self.path[1:], read(self.path))


def compile_as(name: str, source: bytes) -> CodeType:
    """The relative name is what errors show, and what marks a frame as the user's."""
    return compile(source, name, "exec", dont_inherit=True)


class _Folder(PathEntryFinder):
    def __init__(self, path: str) -> None:
        self._path = _absolute(os.fspath(path))

    def find_spec(self, fullname: str, target: ModuleType | None = None) -> ModuleSpec | None:
        name, names = fullname.rpartition(".")[2], _names(self._path)
        base = posixpath.join(self._path, name)
        inside = _names(base) if name in names else frozenset()
        if "__init__.py" in inside or f"{name}.py" in names:
            path = f"{base}/__init__.py" if "__init__.py" in inside else f"{base}.py"
            return spec_from_file_location(fullname, path, loader=Loader(fullname, path))
        # A folder of templates called `email` must not hide the standard library's package.
        if not inside or fullname in sys.stdlib_module_names:
            return None
        namespace = ModuleSpec(fullname, None)
        namespace.submodule_search_locations = [base]
        return namespace

    def iter_modules(self, prefix: str = "") -> Iterator[tuple[str, bool]]:
        """For `pkgutil`."""
        for name in sorted(_names(self._path)):
            if name.endswith(".py") and name != "__init__.py":
                yield prefix + name[:-3], False
            elif "__init__.py" in _names(posixpath.join(self._path, name)):
                yield prefix + name, True


class _Families(SourceFileLoader):
    """Lets `from plan.files import put` find a module that has no file."""

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith("plan.") or not isinstance(cls._find(name), ModuleType):
            return None
        return ModuleSpec(name, cls(name, ""), is_package=True)

    @staticmethod
    def _find(name: str) -> object:
        found: object = plan
        return reduce(lambda parent, part: getattr(parent, part, None), name.split(".")[1:], found)

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        module = self._find(spec.name)
        return module if isinstance(module, ModuleType) else None

    def exec_module(self, module: ModuleType) -> None:
        pass


def install() -> None:
    sys.path_hooks[:] = [_Folder]
    sys.path_importer_cache.clear()
    sys.meta_path.append(_Families)
