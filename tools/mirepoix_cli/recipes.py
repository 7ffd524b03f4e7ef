"""`mirepoix recipes`: what is in recipe files."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mirepoix.errors import InvalidInputError
from mirepoix_cli.common import Json, complain, emit
from mirepoix_lab.progress import note

if TYPE_CHECKING:
    from mirepoix_policy.recipe import Recipe

app = typer.Typer(no_args_is_help=True, help="Check recipes for allergens and nutrients.")

Files = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="FILE...",
        help="schema.org JSON, saved web pages, Mealie's exports, Markdown, or folders of them.",
        show_default=False,
    ),
]
Catalogue = Annotated[bool, typer.Option("--catalogue", help="Include the starter catalogue.")]


class _Recipes:
    """Names each recipe that cannot be read, and carries on."""

    def __init__(self, files: list[Path] | None, catalogue: bool) -> None:
        self._files = list(files or ())
        if catalogue:
            from mirepoix_policy.catalogue import FILES

            self._files += FILES
        if not self._files:
            raise typer.BadParameter("name a file, or give --catalogue")
        self.failed = False

    def __iter__(self) -> Iterator[tuple[Path, "Recipe"]]:
        from mirepoix_policy.formats import Unreadable, read_recipes

        for file in self._files:
            for outcome in read_recipes(file):
                if isinstance(outcome, Unreadable):
                    complain(str(outcome))
                    self.failed = True
                else:
                    yield file, outcome


@app.command()
def check(
    files: Files = None,
    allergy: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="An allergen or any food. May be repeated."),
    ] = None,
    diet: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="vegetarian, vegan, pescatarian, no-pork or no-alcohol. May be repeated.",
        ),
    ] = None,
    catalogue: Catalogue = False,
    as_json: Json = False,
) -> None:
    """List each recipe's allergens, unknown ingredients and nutrients a serving."""
    from mirepoix_cli.recipe_report import fields_of, for_people
    from mirepoix_policy.ingredients import Restrictions, UnknownNameError

    recipes = _Recipes(files, catalogue)
    try:
        restrictions = Restrictions.parse(allergy or (), diet or ()) if allergy or diet else None
    except UnknownNameError as error:
        raise InvalidInputError(str(error)) from None
    for file, recipe in recipes:
        fields = fields_of(recipe, restrictions) | {"file": str(file)}
        emit(as_json, fields, for_people(fields))
    if not as_json:
        note("Brands differ and recipes leave things out: always read the labels.")
    raise typer.Exit(recipes.failed)


@app.command()
def export(files: Files = None, catalogue: Catalogue = False, as_json: Json = False) -> None:
    """Print recipes as one schema.org list, without duplicates."""
    from mirepoix_policy.formats import to_schema_org, without_duplicates

    recipes = _Recipes(files, catalogue)
    read = [recipe for _, recipe in recipes]
    records = [to_schema_org(recipe) for recipe in without_duplicates(read)]
    for document in records if as_json else [records]:
        text = json.dumps(document, ensure_ascii=False, indent=None if as_json else 2)
        # JSON is UTF-8 in any locale. Escapes keep a recipe from steering the terminal.
        escaped = (c if c.isprintable() or c == "\n" else json.dumps(c)[1:-1] for c in text)
        typer.echo("".join(escaped).encode())
    note(f"Recipes: {len(records)}. Duplicates left out: {len(read) - len(records)}.")
    raise typer.Exit(recipes.failed)
