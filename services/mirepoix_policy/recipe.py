"""A recipe, as its source wrote it."""

from pydantic import BaseModel, ConfigDict


class Nutrients(BaseModel):
    """Of one serving. None where it is not known."""

    model_config = ConfigDict(frozen=True)

    kcal: float | None = None
    protein_g: float | None = None
    fat_g: float | None = None
    carbohydrate_g: float | None = None
    sodium_mg: float | None = None


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    ingredients: tuple[str, ...]
    """A line each, with its amount and notes."""
    steps: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """Its description, tips and variations, which may name more ingredients."""
    servings: float | None = None
    minutes: float | None = None
    cuisine: str = ""
    category: str = ""
    keywords: tuple[str, ...] = ()
    stated: Nutrients = Nutrients()
