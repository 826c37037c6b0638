"""Values that have a meaning only to `plan`."""

import dataclasses
from typing import NoReturn


@dataclasses.dataclass(frozen=True, slots=True)
class Tagged:
    """A value that only `plan` can read. It may be passed on, but has no text and no truth."""

    tag: str
    inner: object

    def _refuse(self) -> NoReturn:
        if self.tag == "unavailable":
            raise ValueError(f"this value is unavailable: {self.inner}")
        raise TypeError(f"a `{self.tag}` value can only be passed to an operation")

    def __str__(self) -> str:
        self._refuse()

    def __bool__(self) -> bool:
        self._refuse()
