"""The errors that cross a service's boundary, each with its canonical gRPC code."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar


class MirepoixError(Exception):
    """A failure whose message is written for the user."""

    code: ClassVar[str] = "INTERNAL"


class InvalidInputError(MirepoixError):
    """The input is wrong, and would be wrong again."""

    code = "INVALID_ARGUMENT"


class PreconditionError(MirepoixError):
    """The settings or the installation must change first."""

    code = "FAILED_PRECONDITION"


class MissingExtraError(PreconditionError):
    """An optional part of the distribution is not installed."""


class NotFoundError(MirepoixError):
    """There is no such thing, or the caller may not know of it."""

    code = "NOT_FOUND"


class UnauthenticatedError(MirepoixError):
    """The call needs a token, and has none that works."""

    code = "UNAUTHENTICATED"


class DeniedError(MirepoixError):
    """The token lacks the right, or the kitchen."""

    code = "PERMISSION_DENIED"


class UnavailableError(MirepoixError):
    """Something is down or not ready yet. Trying again may work."""

    code = "UNAVAILABLE"


class OverloadedError(MirepoixError):
    """A limit on rate or concurrent work has been reached."""

    code = "RESOURCE_EXHAUSTED"


class DeadlineError(MirepoixError):
    """The caller is no longer waiting."""

    code = "DEADLINE_EXCEEDED"


def code_of(error: Exception) -> str:
    return error.code if isinstance(error, MirepoixError) else MirepoixError.code


def error_for(code: str, message: str) -> MirepoixError:
    """The error that a canonical code stands for."""
    kinds = {kind.code: kind for kind in MirepoixError.__subclasses__()}
    return kinds.get(code, MirepoixError)(message)


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import into advice on what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{purpose} needs the '{extra}' extra ({error.name} is not installed). "
            f"In Mirepoix's folder, run: pip install '.[{extra}]'"
        ) from error
