"""What an operation yields."""

import shlex
import string
from typing import Any, NoReturn

from pyinfra._refusals import refuse
from pyinfra._uploads import upload


class Call:
    """One operation of the registry. `None` stands for an argument's default."""

    __slots__ = ("args", "kind")

    def __init__(self, kind: str, /, **args: object) -> None:
        self.kind = kind
        self.args = args


class QuoteString:
    """A part of a command that is one word, whatever it holds."""

    def __init__(self, obj: object) -> None:
        self.obj = obj

    def __str__(self) -> str:
        return shlex.quote(str(self.obj))


class StringCommand:
    """Shell text made of parts. It may have global arguments of its own."""

    def __init__(self, *bits: object, _separator: str = " ", **arguments: Any) -> None:
        self.bits = bits
        self.separator = _separator
        self.connector_arguments = arguments

    def get_raw_value(self) -> str:
        return self.separator.join(map(str, self.bits))

    get_masked_value = __str__ = get_raw_value


def make_formatted_string_command(template: str, *args: object, **kwargs: object) -> StringCommand:
    words = (string.Formatter().vformat(word, args, kwargs) for word in shlex.split(template))
    return StringCommand(*words)


class FileUploadCommand(Call):
    def __init__(self, src: object, dest: str, remote_temp_filename: str | None = None) -> None:
        super().__init__("files.put", dest=dest, **upload(src))


class FileDownloadCommand(Call):
    def __init__(self, src: str, dest: str, remote_temp_filename: str | None = None) -> None:
        super().__init__("files.get", src=src, dest=dest)


class _Refused:
    way_round: str

    def __new__(cls, *_: object, **__: object) -> NoReturn:
        refuse(f"`{cls.__name__}`", cls.way_round)


class FunctionCommand(_Refused):
    way_round = "no Python runs during apply: yield shell commands"


class RsyncCommand(_Refused):
    way_round = "use files.sync"


class HiddenValue(_Refused):
    way_round = "the plan would show it: use `host.secret(NAME)`"


class MaskString(HiddenValue):
    pass
