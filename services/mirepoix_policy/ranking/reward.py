"""reward = w1·nutrition + w2·satisfaction + w3·safety, in the simulator and from real feedback."""

from typing import NamedTuple

from mirepoix.vectors import Floats
from mirepoix_policy.ranking.features import COLUMN
from mirepoix_policy.ranking.log import Log
from mirepoix_policy.ranking.occasion import Event
from mirepoix_policy.ranking.settings import RankingSettings

GOAL_SHARE = 0.7
"""Of the nutrition reward, for a household with goals."""
SKIPPED, COOKED = -0.5, 0.5
MOOD = 0.2
"""The most that the mood after a meal adds or takes away. One star is worth 0.5."""
UNVENTED, UNWORKABLE = -0.2, -1.0
SHAPING = 0.5
"""Of the credit for bringing the week's meals nearer to balance."""


class Reward(NamedTuple):
    nutrition: float = 0
    satisfaction: float = 0
    safety: float = 0

    def total(self, settings: RankingSettings) -> float:
        return (
            settings.nutrition_weight * self.nutrition
            + settings.satisfaction_weight * self.satisfaction
            + settings.safety_weight * self.safety
        )


def reward_for_meal(features: Floats, cooked: bool, stars: float | None, mood: float = 0) -> Reward:
    safety = UNWORKABLE * float(features[COLUMN["unworkable"]])
    if not cooked:
        return Reward(0, SKIPPED, safety)
    share = GOAL_SHARE * features[COLUMN["has_goals"]]
    nutrition = (1 - share) * features[COLUMN["wholesome"]] + share * features[COLUMN["goal"]]
    satisfaction = COOKED + MOOD * mood if stars is None else (stars - 3) / 2
    safety += UNVENTED * float(features[COLUMN["unvented"]])
    return Reward(float(nutrition), satisfaction, safety)


def reward_of(log: bytes, feedback: Event | None, settings: RankingSettings) -> float:
    """For a choice and the feedback on its first suggestion. Silence earns nothing."""
    return logged_reward(Log.unpacked(log), feedback, settings)


def logged_reward(log: Log, feedback: Event | None, settings: RankingSettings) -> float:
    if feedback is None or not len(log.features):
        return 0.0
    features, cooked = log.features[log.chosen], feedback.kind != "skipped"
    reward = reward_for_meal(features, cooked, feedback.rating, feedback.mood or 0)
    credit = SHAPING * float(features[COLUMN["balance"]]) * cooked
    return reward._replace(nutrition=reward.nutrition + credit).total(settings)
