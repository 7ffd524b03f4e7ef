"""Who is calling, and what they may do.

A gRPC method says which rights it `needs`, and checks each kitchen that it touches with
`call.caller`. A method that says nothing is only for an administrator of every kitchen.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from mirepoix.errors import DeniedError, UnauthenticatedError
from mirepoix.messages import plain_name
from mirepoix.names import MAX_NAME, check_name
from mirepoix.v1.token_pb2 import RIGHT_ADMINISTER as ADMINISTER
from mirepoix.v1.token_pb2 import RIGHT_READ as READ
from mirepoix.v1.token_pb2 import RIGHT_SEND as SEND
from mirepoix.v1.token_pb2 import Right

__all__ = ["ADMINISTER", "READ", "RIGHTS", "SEND", "Caller", "needs", "right_names"]

RIGHTS = {plain_name(Right.Name(right)): right for right in (READ, SEND, ADMINISTER)}

MethodT = TypeVar("MethodT", bound=Callable[..., Any])


def needs(*rights: Right.ValueType) -> Callable[[MethodT], MethodT]:
    """Open a service's method to tokens with all of `rights`, whatever their kitchens."""

    def mark(method: MethodT) -> MethodT:
        method.rights = rights  # type: ignore[attr-defined]
        return method

    return mark


def right_names(rights: Iterable[Right.ValueType]) -> list[str]:
    return [name for name, right in RIGHTS.items() if right in rights]


@dataclass(frozen=True)
class Caller:
    """`Caller()` has no token and needs none, so it may do anything."""

    name: str = ""
    rights: frozenset[Right.ValueType] = frozenset({ADMINISTER})
    kitchens: frozenset[str] | None = None
    """None for every kitchen."""
    live: Callable[[], bool] = lambda: True

    def check_live(self) -> None:
        if not self.live():
            raise UnauthenticatedError(
                "the token has been revoked" if self.name else "the server now needs a token"
            )

    def check_method(self, method: Callable[..., Any]) -> None:
        if (rights := getattr(method, "rights", None)) is None:
            self.check_rights(ADMINISTER)
            self.check_every_kitchen()
        else:
            self.check_rights(*rights)

    def check_rights(self, *rights: Right.ValueType) -> None:
        if ADMINISTER not in self.rights and not self.rights.issuperset(rights):
            wanted = " and ".join(right_names(rights))
            raise DeniedError(f"this needs the right to {wanted}, which '{self.name}' lacks")

    def check_every_kitchen(self) -> None:
        if self.kitchens is not None:
            raise DeniedError(f"this needs a token for every kitchen, which '{self.name}' is not")

    def has(self, kitchen: str) -> bool:
        return self.kitchens is None or kitchen in self.kitchens

    def check_kitchens(self, *kitchens: str) -> None:
        """An empty name passes, as it stands for no kitchen."""
        for kitchen in kitchens:
            if kitchen and not self.has(kitchen):
                raise DeniedError(
                    f"the token '{self.name}' is not for the kitchen {kitchen[:MAX_NAME]!r}"
                )

    def scope(self, kitchen: str) -> frozenset[str] | None:
        """The kitchens that a query covers, where an empty name asks for all. None is all."""
        self.check_kitchens(kitchen)
        return frozenset({kitchen}) if kitchen else self.kitchens

    def actor(self, person: str) -> str:
        """Who to record. A caller can claim to be any person, but not to hold another token."""
        check_name("actor", person)
        if not self.name:
            return person or "anonymous"
        return f"{person} (token {self.name})" if person else f"token {self.name}"
