"""What is in a recipe, and who must not be offered it."""

from mirepoix_policy.ingredients.contents import Contents, Finding, contents_of, names_a_lesson
from mirepoix_policy.ingredients.foods import ALLERGENS, Food
from mirepoix_policy.ingredients.lexicon import built_in
from mirepoix_policy.ingredients.lines import Line, Mention, Role, read_line
from mirepoix_policy.ingredients.restrictions import DIETS, Reason, Restrictions
from mirepoix_policy.ingredients.teaching import Taught, UnknownNameError

__all__ = [
    "ALLERGENS",
    "DIETS",
    "Contents",
    "Finding",
    "Food",
    "Line",
    "Mention",
    "Reason",
    "Restrictions",
    "Role",
    "Taught",
    "UnknownNameError",
    "built_in",
    "contents_of",
    "names_a_lesson",
    "read_line",
]
