"""How much is read. Past a limit a recipe is refused, never cut short."""

from mirepoix.errors import InvalidInputError

MIB = 2**20
MAX_JSON_BYTES = 64 * MIB
MAX_PAGE_BYTES = 8 * MIB
MAX_MARKDOWN_BYTES = 1 * MIB
MAX_MARKDOWN_LINES = 20_000
MAX_MARKDOWN_LINE_CHARACTERS = 10_000
MAX_UNPACKED_BYTES = 256 * MIB
MAX_ZIPPED_FILES = 50_000
MAX_DEPTH = 64
MAX_PAGE_DEPTH = 256
MAX_INGREDIENTS = 500
MAX_INGREDIENT_CHARACTERS = 2_000
MAX_RECIPE_CHARACTERS = 100_000
MAX_RECIPE_VALUES = 20_000
MAX_LINKED_FILES = 32


def check_size(size_bytes: int, limit_bytes: int, kind: str) -> None:
    if size_bytes > limit_bytes:
        raise InvalidInputError(f"it is over the limit of {limit_bytes // MIB} MiB for {kind}")


def check_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InvalidInputError(f"it is over the limit of {limit:,} {what}")


def check_depth(depth: int, limit: int = MAX_DEPTH) -> None:
    if depth > limit:
        raise InvalidInputError(f"it is nested more than {limit} deep")
