"""Finds the policy that a command talks to, and the household that it means."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from mirepoix import paths
from mirepoix.errors import InvalidInputError, NotFoundError
from mirepoix_cli.common import settings_for_command

if TYPE_CHECKING:
    from mirepoix.v1.policy_service_pb2_grpc import PolicyServiceStub

FIRST_KITCHEN = "home"


def _names(help_text: str) -> object:
    return typer.Option(metavar="NAME", help=f"{help_text} May be repeated.", show_default=False)


Kitchen = Annotated[
    str, typer.Option(metavar="NAME", help="Whose household. Needed only if there are several.")
]
Allergies = Annotated[list[str] | None, _names("An allergen or any food.")]
Diets = Annotated[
    list[str] | None, _names("vegetarian, vegan, pescatarian, no-pork or no-alcohol.")
]
Avoided = Annotated[list[str] | None, _names("A food that must be left out.")]
Dislikes = Annotated[list[str] | None, _names("A food to offer less often.")]
Goals = Annotated[list[str] | None, _names("Such as low-sodium or high-protein.")]


def split(lists: Iterable[str] | None) -> list[str]:
    names = (name.strip() for each in lists or () for name in re.split("[,，、;]", each))
    return list(filter(None, names))


@contextmanager
def any_policy(
    server: str | None, settings_file: Path | None, model: Path | None = None, *, here: bool = False
) -> Iterator["PolicyServiceStub"]:
    """A named server's, this home's server's, or one in this process, on the same stored data."""
    from mirepoix_cli.gateways import Direct, running_server

    if not model and (server or not here) and (client := running_server(server)):
        with client:
            if server or client.runs("policy"):
                if settings_file:  # The server has its own, but a wrong file is still an error.
                    settings_for_command(settings_file)
                yield client.policy
                return
    from mirepoix.bus.embedded import EmbeddedBus
    from mirepoix.host import Host
    from mirepoix.inference.local import LocalInference
    from mirepoix.kitchens import Kitchens
    from mirepoix.kitchens.settings import kitchens_in
    from mirepoix.settings import SERVICES

    settings = settings_for_command(settings_file, model, server)
    host = Host(
        EmbeddedBus(),
        LocalInference(settings.models.folders),
        paths.made_home(),
        kitchens=Kitchens(kitchens_in(settings.kitchens, settings.mappings)),
        weights=settings.models.weights(),
        database=settings.database,
    )
    with closing(SERVICES.create("policy", settings.services.get("policy"), "policy", host)) as own:
        own.load()
        yield cast("PolicyServiceStub", Direct(own))


def kitchen_meant(policy: "PolicyServiceStub", named: str, otherwise: str | None = None) -> str:
    """The one named, or the only one with a household, or `otherwise`."""
    from mirepoix.v1.policy_service_pb2 import ListHouseholdsRequest

    if named:
        return named
    found = policy.ListHouseholds(ListHouseholdsRequest(page_size=5)).kitchens
    if len(found) > 1:
        raise InvalidInputError(f"say whose household with --kitchen, such as {', '.join(found)}")
    if found:
        return found[0]
    if otherwise is None:
        raise NotFoundError("there is no household yet. `mirepoix household member` makes one")
    return otherwise


def kitchen_to_fill(policy: "PolicyServiceStub", named: str) -> str:
    """The first household is made as it is needed. A later one could be a mistyped name."""
    from mirepoix.v1 import policy_service_pb2 as rpc
    from mirepoix.v1.household_pb2 import Household

    if not policy.ListHouseholds(rpc.ListHouseholdsRequest(page_size=1)).kitchens:
        first = Household(kitchen=named or FIRST_KITCHEN)
        policy.ApplyHousehold(rpc.ApplyHouseholdRequest(household=first))
    return kitchen_meant(policy, named)
