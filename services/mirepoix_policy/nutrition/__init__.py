"""Energy, protein, fat, carbohydrate and sodium a serving."""

from mirepoix_policy.nutrition.estimate import Nutrition, nutrition_of

__all__ = ["Nutrition", "nutrition_of"]
