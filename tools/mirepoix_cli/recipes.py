"""`mirepoix recipes`"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mirepoix_cli.common import Gateway, Json, SettingsFile, complain, emit, unprintable_in
from mirepoix_cli.policies import (
    Allergies,
    Diets,
    Kitchen,
    any_policy,
    kitchen_meant,
    kitchen_to_fill,
)
from mirepoix_lab.progress import note

if TYPE_CHECKING:
    from mirepoix.v1.policy_service_pb2 import ListRecipesRequest
    from mirepoix.v1.policy_service_pb2_grpc import PolicyServiceStub
    from mirepoix.v1.recipe_pb2 import CheckedRecipe, RecipeSource, UnreadableRecipe
    from mirepoix_policy.recipe import Recipe

app = typer.Typer(no_args_is_help=True, help="Check, import and export recipes.")

# Of recipes in one call. A checked recipe is several times the size of its words.
CHECKED_BYTES = 50_000
IMPORTED_BYTES = 2_000_000

Files = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="FILE...",
        help="schema.org JSON, saved web pages, Mealie's exports, Markdown, or folders of them.",
        show_default=False,
    ),
]
Catalogue = Annotated[bool, typer.Option("--catalogue", help="Include the starter catalogue.")]


class RecipeFiles:
    """Names each recipe that cannot be read, and carries on."""

    def __init__(self, files: list[Path] | None, catalogue: bool = False) -> None:
        self._files = list(files or ())
        if catalogue:
            from mirepoix_policy.catalogue import FILES

            self._files += FILES
        self.failed = False

    def refused(self, unreadable: Iterable["UnreadableRecipe"]) -> None:
        for each in unreadable:
            complain(each.cause)
            self.failed = True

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
    allergy: Allergies = None,
    diet: Diets = None,
    catalogue: Catalogue = False,
    kitchen: Annotated[
        str, typer.Option(metavar="NAME", help="Add this household's lessons and restrictions.")
    ] = "",
    server: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Have a server check them.")
    ] = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """List each recipe's allergens, unknown ingredients and nutrients a serving."""
    from mirepoix.v1.household_pb2 import Needs
    from mirepoix.v1.policy_service_pb2 import CheckRecipesRequest
    from mirepoix_cli.recipe_report import READ_THE_LABELS, fields_of, for_people
    from mirepoix_policy.checking import checked
    from mirepoix_policy.needs import restrictions_in

    def show(file: Path, recipe: "CheckedRecipe") -> None:
        fields = fields_of(recipe, restricted=bool(allergy or diet or kitchen)) | {
            "file": str(file)
        }
        emit(as_json, fields, "" if as_json else for_people(fields))

    if not (files or catalogue):
        raise typer.BadParameter("name a file, or give --catalogue")
    recipes, needs = RecipeFiles(files, catalogue), Needs(allergies=allergy, diets=diet)
    if kitchen or server:
        with any_policy(server, settings_file) as policy:
            for file, source in _batches(recipes, CHECKED_BYTES):
                request = CheckRecipesRequest(kitchen=kitchen, source=source, needs=needs)
                response = policy.CheckRecipes(request)
                recipes.refused(response.unreadable)
                for each in response.recipes:
                    show(file, each)
    else:
        restrictions = restrictions_in(needs, None)
        for file, recipe in recipes:
            show(file, checked(recipe, restrictions, None))
    if not as_json:
        note(READ_THE_LABELS)
    raise typer.Exit(recipes.failed)


@app.command("import")
def import_recipes(
    files: Files = None,
    kitchen: Kitchen = "",
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Add recipes to those that the household chooses from."""
    from mirepoix.v1.policy_service_pb2 import ImportRecipesRequest

    if not files:
        raise typer.BadParameter("name a file")
    recipes, counts = RecipeFiles(files), Counter(added=0, duplicates=0, unknown=0)
    with any_policy(server, settings_file, here=True) as policy:
        kitchen = kitchen_to_fill(policy, kitchen)
        for _, source in _batches(recipes, IMPORTED_BYTES):
            done = policy.ImportRecipes(ImportRecipesRequest(kitchen=kitchen, source=source))
            recipes.refused(done.unreadable)
            counts.update(
                added=done.added_count, duplicates=done.duplicate_count, unknown=done.unknown_count
            )
            if done.added_count + done.duplicate_count >= 1000:
                note(f"Added {counts['added']:,} so far.")
    said = (
        "Added: {added:,}. Already there: {duplicates:,}. With an unknown ingredient: {unknown:,}."
    )
    emit(as_json, counts, said.format_map(counts))
    if counts["unknown"]:
        note("`mirepoix recipes list --withheld` says why, and `household teach` puts it right.")
    raise typer.Exit(recipes.failed)


@app.command("list")
def list_recipes(
    matching: Annotated[str, typer.Argument(help="Part of a name, or an id.")] = "",
    withheld: Annotated[
        bool, typer.Option("--withheld", help="Only those withheld from the table, and why.")
    ] = False,
    full: Annotated[bool, typer.Option("--full", help="With ingredients and steps.")] = False,
    kitchen: Kitchen = "",
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """List the household's recipes, the starter ones included."""
    from mirepoix.v1.policy_service_pb2 import ListRecipesRequest
    from mirepoix_cli.recipe_report import fields_of, for_people

    with any_policy(server, settings_file) as policy:
        kitchen = kitchen_meant(policy, kitchen, otherwise="")
        request = ListRecipesRequest(
            kitchen=kitchen, matching=matching, only_withheld=withheld, page_size=1000
        )
        for each in _listed(policy, request):
            fields = fields_of(each, restricted=bool(kitchen)) | {"starter": each.starter}
            said = for_people(fields)
            if full:
                ingredients, steps = list(each.written.ingredients), list(each.written.steps)
                fields |= {"ingredients": ingredients, "steps": steps}
                numbered = (f"  {number}. {step}" for number, step in enumerate(steps, 1))
                said = "\n".join(
                    [said, *(f"  - {line}" for line in ingredients), "", *numbered, ""]
                )
            emit(as_json, fields, said)


@app.command()
def delete(
    recipes: Annotated[list[str], typer.Argument(metavar="RECIPE...", help="Names or ids.")],
    kitchen: Kitchen = "",
    server: Gateway = None,
    settings_file: SettingsFile = None,
) -> None:
    """Remove imported recipes."""
    from mirepoix.v1.policy_service_pb2 import DeleteRecipesRequest

    with any_policy(server, settings_file) as policy:
        kitchen = kitchen_meant(policy, kitchen)
        policy.DeleteRecipes(DeleteRecipesRequest(kitchen=kitchen, recipes=recipes))
    note(f"Removed: {len(recipes)}.")


@app.command()
def export(
    files: Files = None,
    catalogue: Catalogue = False,
    imported: Annotated[
        bool, typer.Option("--imported", help="Include the household's own recipes.")
    ] = False,
    kitchen: Kitchen = "",
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Print recipes as one schema.org list, without duplicates."""
    from mirepoix.v1.policy_service_pb2 import ListRecipesRequest
    from mirepoix_policy.checking import recipe_of
    from mirepoix_policy.formats import to_schema_org, without_duplicates

    if not (files or catalogue or imported):
        raise typer.BadParameter("name a file, or give --catalogue or --imported")
    recipes = RecipeFiles(files, catalogue)
    read = [recipe for _, recipe in recipes]
    if imported:
        with any_policy(server, settings_file) as policy:
            request = ListRecipesRequest(kitchen=kitchen_meant(policy, kitchen), page_size=1000)
            read += [
                recipe_of(each.written) for each in _listed(policy, request) if not each.starter
            ]
    records = [to_schema_org(recipe) for recipe in without_duplicates(read)]
    for document in records if as_json else [records]:
        text = json.dumps(document, ensure_ascii=False, indent=None if as_json else 2)
        # JSON is UTF-8 in any locale. Escapes keep a recipe from steering the terminal.
        escapes = {ord(each): json.dumps(each)[1:-1] for each in unprintable_in(text)}
        typer.echo(text.translate(escapes).encode())
    note(f"Recipes: {len(records)}. Duplicates left out: {len(read) - len(records)}.")
    raise typer.Exit(recipes.failed)


def _batches(recipes: RecipeFiles, size_bytes: int) -> Iterator[tuple[Path, "RecipeSource"]]:
    from mirepoix.v1.recipe_pb2 import RecipeSource
    from mirepoix_policy.checking import message_of

    for file, its_recipes in groupby(recipes, lambda each: each[0]):
        source, used_bytes = RecipeSource(), 0
        for _, recipe in its_recipes:
            source.recipes.append(message := message_of(recipe))
            if (used_bytes := used_bytes + message.ByteSize()) > size_bytes:
                yield file, source
                source, used_bytes = RecipeSource(), 0
        if source.recipes:
            yield file, source


def _listed(
    policy: "PolicyServiceStub", request: "ListRecipesRequest"
) -> Iterator["CheckedRecipe"]:
    while True:
        page = policy.ListRecipes(request)
        yield from page.recipes
        if not page.next_page_token:
            return
        request.page_token = page.next_page_token
