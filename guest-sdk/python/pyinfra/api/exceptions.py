"""One that nothing catches fails its host."""


class PyinfraError(Exception):
    """The base of the others."""

    def __str__(self) -> str:
        # `KeyError` would put it in quotes.
        return Exception.__str__(self)


class DeployError(PyinfraError):
    """A deploy cannot go on."""


class InventoryError(PyinfraError):
    """An inventory is not valid."""


class OperationError(PyinfraError):
    """An operation cannot go on."""


class OperationTypeError(OperationError, TypeError):
    """An operation's argument has the wrong type."""


class OperationValueError(OperationError, ValueError):
    """An operation's argument has the wrong value."""


class FactError(PyinfraError):
    """A fact cannot be read."""


class FactTypeError(FactError, TypeError):
    """A fact's argument has the wrong type."""


class FactValueError(FactError, ValueError):
    """A fact's argument has the wrong value."""


class FactProcessError(FactError, RuntimeError):
    """A fact's output cannot be parsed."""


class NoHostError(PyinfraError, KeyError):
    """The inventory has no such host."""


class NoGroupError(PyinfraError, KeyError):
    """The inventory has no such group."""
