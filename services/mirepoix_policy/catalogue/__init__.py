"""The starter recipes: schema.org JSON, one file a cuisine or region.

They are model-written and not kitchen-tested. They state no nutrients, allergens or diets, which
are computed from their ingredients like those of any other recipe.
"""

from pathlib import Path

FILES: tuple[Path, ...] = tuple(sorted(Path(__file__).parent.glob("*.json")))
