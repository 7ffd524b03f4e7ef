"""The Gymnasium environment: a new household each episode, for a week."""

from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from mirepoix.vectors import Floats
from mirepoix_lab.households.household import DAYS, Dinner, Household
from mirepoix_lab.households.scenes import BENEFITS, Scenes, simulated_scene
from mirepoix_lab.households.world import World
from mirepoix_policy.ranking import RankingSettings
from mirepoix_policy.ranking.advice import (
    APPLIANCE_SETTINGS,
    SIGNS_OF_TROUBLE,
    kitchen_state,
    possible_settings,
)
from mirepoix_policy.ranking.features import FEATURES, HAND_WEIGHTS, SHORTLIST, shortlist_of
from mirepoix_policy.ranking.reward import Reward, reward_for_meal

FIRST_SETTING = SHORTLIST
NOTHING = FIRST_SETTING + len(APPLIANCE_SETTINGS)
"""Actions are the shortlist's recipes, then the appliance settings, then this."""

SHAPES = {
    "recipes": (SHORTLIST, len(FEATURES)),
    "kitchen": (len(SIGNS_OF_TROUBLE) + 1,),
    "example": (1,),
    "hidden": (8 + len(APPLIANCE_SETTINGS),),
}
"""Of an observation. `hidden` is for the critic alone, which is not shipped."""

Observation = dict[str, Floats]


def shaping(before: float, after: float, discount: float) -> float:
    """From potentials (Ng, Harada and Russell 1999), which leaves the best policy the best."""
    return discount * after - before


class Week(gymnasium.Env[Observation, np.int64]):
    """Each evening has a step for the dinner, then one for each setting until `NOTHING`.

    A step's reward is for learning: it is shaped, and averaged over what the household might have
    done. `info["reward"]` is what really came of it, with the week's balance paid at its end.
    """

    def __init__(
        self,
        world: World,
        settings: RankingSettings,
        discount: float = 1,
        scenes: Scenes = simulated_scene,
    ) -> None:
        self.world, self._settings, self._discount, self._scenes = world, settings, discount, scenes
        self.action_space = gymnasium.spaces.Discrete(NOTHING + 1)
        self.observation_space = gymnasium.spaces.Dict(
            {name: gymnasium.spaces.Box(-1e9, 1e9, shape) for name, shape in SHAPES.items()}
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.household = Household(self.world, self.np_random)
        self._week_of_scenes = [self._scenes(self.np_random) for _ in range(DAYS)]
        self._begin_dinner()
        return self._observation(), {}

    def action_masks(self) -> NDArray[np.bool_]:
        return self._mask.copy()

    def step(self, action: np.int64 | int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self._mask[action]:
            action = NOTHING
        if self.dining:
            learned, real = self._dine(int(action))
        else:
            real = Reward(safety=0 if action == NOTHING else self._benefits[action - FIRST_SETTING])
            learned = real.total(self._settings) + self._shaped(self._credit, self._credit)
            self._mask[action] = action == NOTHING
            if action == NOTHING:
                self._mask[:NOTHING] = False
        over = False
        if not self._mask[:NOTHING].any():
            if over := self.household.day == DAYS:
                real = real._replace(nutrition=real.nutrition + self._credit)
                # The bonus is paid, and the potential drops to zero.
                learned += self._settings.nutrition_weight * self._credit * (1 - self._discount)
            else:
                self._begin_dinner()
        return self._observation(), float(learned), over, False, {"reward": real}

    def expected_reward(self, action: int) -> float:
        """Of suggesting one of the shortlist now."""
        row = int(self.shortlist.rows[action])
        credits = {False: self._credit, True: self.household.credit(row)}
        return sum(
            chance * self._reward(action, dinner).total(self._settings)
            + chance * self._shaped(self._credit, credits[dinner.cooked])
            for chance, dinner in self.household.outcomes(row)
        )

    def _shaped(self, before: float, after: float) -> float:
        return self._settings.nutrition_weight * shaping(before, after, self._discount)

    def _reward(self, action: int, dinner: Dinner | None) -> Reward:
        if dinner is None:
            return Reward()
        reward = reward_for_meal(self.shortlist.features[action], dinner.cooked, dinner.stars)
        return reward._replace(satisfaction=reward.satisfaction + dinner.rescued)

    def _begin_dinner(self) -> None:
        household = self.household
        self.dining, self.occasion, self._credit = True, household.occasion, household.credit()
        self.shortlist = shortlist_of(self.world.menu, household.allowed, self.occasion)
        self._mask = np.arange(NOTHING + 1) < len(self.shortlist.rows)
        self._mask[NOTHING] = True

    def _dine(self, action: int) -> tuple[float, Reward]:
        household, nothing = self.household, action == NOTHING
        self.scene = self._week_of_scenes[household.day]
        idle = self._shaped(self._credit, self._credit)
        learned = idle if nothing else self.expected_reward(action)
        dinner = household.dine(None if nothing else int(self.shortlist.rows[action]))
        self.dining, self._credit = False, household.credit()
        self.occasion = replace(self.occasion, situation=self.scene.situation)
        self._benefits = BENEFITS[self.scene.state]
        self._mask[:FIRST_SETTING] = False
        self._mask[FIRST_SETTING:NOTHING] = possible_settings(self.occasion)
        return learned, self._reward(action, dinner)

    def _observation(self) -> Observation:
        seen = {name: np.zeros(shape, np.float32) for name, shape in SHAPES.items()}
        household, features = self.household, self.shortlist.features
        seen["hidden"][:4] = self.dining, household.day / DAYS, self._credit, bool(household.goals)
        if self.dining and len(features):
            seen["recipes"][: len(features)] = features
            likely = np.argsort(-features @ HAND_WEIGHTS)[:3].tolist()
            rewards = [self.expected_reward(each) for each in likely]
            seen["hidden"][4:6] = rewards[0], np.mean(rewards)
        elif not self.dining:
            seen["kitchen"][:], seen["example"][0] = (
                kitchen_state(self.occasion),
                self.scene.example,
            )
            seen["hidden"][8:] = self._benefits * self._mask[FIRST_SETTING:NOTHING]
        wishes = np.sort(household.wishes[household.allowed])[-8:]
        seen["hidden"][6:8] = (wishes[-1] / 3, wishes.mean() / 3) if len(wishes) else 0
        return seen
