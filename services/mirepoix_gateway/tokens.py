"""Making, listing and revoking tokens. An administrator reaches only those within their own."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from mirepoix.access import RIGHTS, Caller, right_names
from mirepoix.access.tokens import CLOSED, NAME_PATTERN, digest, new_secret
from mirepoix.bus import Outgoing, topics
from mirepoix.errors import InvalidInputError, NotFoundError
from mirepoix.host import Host
from mirepoix.messages import timestamp
from mirepoix.names import MAX_NAME, check_name
from mirepoix.v1.gateway_service_pb2 import CreateTokensRequest, RevokeTokensRequest
from mirepoix.v1.token_pb2 import Token
from mirepoix_gateway.audit import Action, Audit

MAX_TOKENS = 100_000
MAX_AT_ONCE = 20_000
MAX_TOKENS_BYTES = 64 * 1024 * 1024
MAX_TOKEN_BYTES = 1024 * 1024


class TokenManager:
    def __init__(self, host: Host, audit: Audit) -> None:
        self._bus = host.bus
        self._clock = host.clock
        self._audit = audit

    def create(self, request: CreateTokensRequest, caller: Caller) -> list[str]:
        if not 0 < len(request.tokens) <= MAX_AT_ONCE:
            raise InvalidInputError(f"make from 1 to {MAX_AT_ONCE:,} tokens at once")
        actor, now = caller.actor(request.actor), timestamp(self._clock())
        tokens = [_checked(token, caller) for token in request.tokens]
        for token in tokens:
            token.MergeFrom(Token(creator=actor, create_time=now))
        secrets = [new_secret() for _ in tokens]
        rows = [(CLOSED, Token(name=CLOSED)), *zip(map(digest, secrets), tokens, strict=True)]
        with self._audit.turn("tokens"):
            every = [*self._stored().values(), *tokens]
            [(name, count)] = Counter(token.name for token in every).most_common(1)
            if count > 1:
                raise InvalidInputError(f"the name {name!r} is taken; no token was made")
            if len(every) > MAX_TOKENS or sum(map(Token.ByteSize, every)) > MAX_TOKENS_BYTES:
                raise InvalidInputError(
                    f"there may be at most {MAX_TOKENS:,} tokens, of {MAX_TOKENS_BYTES >> 20} MiB"
                )
            actions = [_action("create-token", token, new=_described(token)) for token in tokens]
            self._write(actor, actions, rows)
        return secrets

    def listed(self, caller: Caller) -> dict[str, Token]:
        return {token.name: token for token in self._stored().values() if _reaches(caller, token)}

    def revoke(self, request: RevokeTokensRequest, caller: Caller) -> None:
        actor, names = caller.actor(request.actor), set(request.names)
        with self._audit.turn("tokens"):
            found = {
                key: token
                for key, token in self._stored().items()
                if token.name in names and _reaches(caller, token)
            }
            if unknown := names - {token.name for token in found.values()}:
                raise NotFoundError(
                    f"there is no token {min(unknown)[:MAX_NAME]!r}; none was revoked"
                )
            actions = [
                _action("revoke-token", each, old=_described(each)) for each in found.values()
            ]
            self._write(actor, actions, [(key, Token()) for key in found])

    def _stored(self) -> Mapping[str, Token]:
        table = self._bus.table(topics.TOKENS)
        table.sync()
        return {key: token for key, token in table.rows().items() if key != CLOSED}

    def _write(self, actor: str, actions: list[Action], rows: list[tuple[str, Token]]) -> None:
        with self._audit.recording(actor, actions):
            self._bus.publish([Outgoing(topics.TOKENS, *row) for row in rows])
        self._bus.table(topics.TOKENS).sync()


def _checked(token: Token, caller: Caller) -> Token:
    if not re.fullmatch(NAME_PATTERN, token.name):
        raise InvalidInputError(
            f"{token.name[:MAX_NAME]!r} is no token name: use 1 to 64 letters, digits and .@_-"
        )
    if not token.rights or not set(token.rights) <= set(RIGHTS.values()):
        raise InvalidInputError(f"token {token.name!r} needs rights from: {', '.join(RIGHTS)}")
    if token.ByteSize() > MAX_TOKEN_BYTES:
        raise InvalidInputError(f"token {token.name!r} names over 1 MiB of kitchens")
    for kitchen in token.kitchens:
        check_name("a token's kitchen", kitchen, required=True)
    caller.check_kitchens(*token.kitchens)
    if not token.kitchens:
        caller.check_every_kitchen()
    return Token(
        name=token.name, rights=sorted(set(token.rights)), kitchens=sorted(set(token.kitchens))
    )


def _reaches(caller: Caller, token: Token) -> bool:
    if caller.kitchens is None:
        return True
    return bool(token.kitchens) and caller.kitchens.issuperset(token.kitchens)


def _action(action: str, token: Token, **change: Any) -> Action:
    kitchen = token.kitchens[0] if len(token.kitchens) == 1 else ""
    return Action(action, kitchen, token.name, **change)


def _described(token: Token) -> dict[str, Any]:
    return {"rights": right_names(token.rights), "kitchens": list(token.kitchens) or "all"}
