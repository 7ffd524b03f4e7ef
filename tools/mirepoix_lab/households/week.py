"""The Gymnasium environment: a new household each episode, for a week."""

from collections.abc import Callable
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
from mirepoix_policy.ranking.features import (
    FEATURES,
    HAND_WEIGHTS,
    SHORTLIST,
    Shortlist,
    shortlist_of,
)
from mirepoix_policy.ranking.reward import Reward, reward_for_meal

NOTHING = SHORTLIST
"""Actions are the shortlist's recipes, then this, then each other set of appliance settings."""
SETS = (np.arange(2 ** len(APPLIANCE_SETTINGS))[:, None] >> np.arange(len(APPLIANCE_SETTINGS))) & 1
"""Which settings each action from `NOTHING` on makes."""
ACTIONS = NOTHING + len(SETS)

SHAPES = {
    "recipes": (SHORTLIST, len(FEATURES)),
    "kitchen": (len(SIGNS_OF_TROUBLE) + 1,),
    "example": (1,),
    "hidden": (8 + len(APPLIANCE_SETTINGS),),
}
"""Of an observation. `hidden` is for the critic alone, which is not shipped."""

Observation = dict[str, Floats]


class Week(gymnasium.Env[Observation, np.int64]):
    """Each evening has a step for the dinner, then one for the appliances if need be.

    `info["reward"]` is what really came of a step, with the week's balance paid at its end. The
    step's own reward is for learning. It is averaged over what the household might have done, and
    it pays for balance meal by meal. That shaping is a difference of potentials (Ng, Harada and
    Russell 1999), so a week's total is the same.
    """

    shortlist: Shortlist

    def __init__(
        self, world: World, settings: RankingSettings, scenes: Scenes = simulated_scene
    ) -> None:
        self.world, self._settings, self._scenes = world, settings, scenes
        self.guess: Callable[[Floats], Floats] = lambda features: features @ HAND_WEIGHTS
        """Scores recipes as the learner does, so that the critic is told of the likely picks."""
        self.action_space = gymnasium.spaces.Discrete(ACTIONS)
        self.observation_space = gymnasium.spaces.Dict(  # type: ignore[assignment]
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
            real = Reward(safety=float(SETS[action - NOTHING] @ self._benefits))
            learned = real.total(self._settings)
            self._mask[NOTHING + 1 :] = False
        over = False
        if not self._mask[NOTHING + 1 :].any():
            if over := self.household.day == DAYS:
                real = real._replace(nutrition=real.nutrition + self._credit)
            else:
                self._begin_dinner()
        return self._observation(), learned, over, False, {"reward": real}

    def action_for(self, row: int) -> int:
        """That which suggests an allowed recipe. A baseline may want one off the shortlist."""
        if row not in self.shortlist.rows:
            only = np.arange(len(self.world.menu)) == row
            self.shortlist = shortlist_of(self.world.menu, only, self.occasion)
        return int(np.flatnonzero(self.shortlist.rows == row)[0])

    def expected_reward(self, action: int) -> float:
        """Of suggesting one of the shortlist now."""
        row = int(self.shortlist.rows[action])
        shaping = self._settings.nutrition_weight * (self.household.credit(row) - self._credit)
        return sum(
            chance * (self._reward(action, dinner).total(self._settings) + dinner.cooked * shaping)
            for chance, dinner in self.household.outcomes(row)
        )

    def _reward(self, action: int, dinner: Dinner | None) -> Reward:
        if dinner is None:
            return Reward()
        reward = reward_for_meal(self.shortlist.features[action], dinner.cooked, dinner.stars)
        return reward._replace(satisfaction=reward.satisfaction + dinner.rescued)

    def _begin_dinner(self) -> None:
        household = self.household
        self.dining, self.occasion, self._credit = True, household.occasion, household.credit()
        self.shortlist = shortlist_of(self.world.menu, household.allowed, self.occasion)
        self._mask = np.arange(ACTIONS) < len(self.shortlist.rows)
        self._mask[NOTHING] = True

    def _dine(self, action: int) -> tuple[float, Reward]:
        household, nothing = self.household, action == NOTHING
        self.scene = self._week_of_scenes[household.day]
        learned = 0 if nothing else self.expected_reward(action)
        dinner = household.dine(None if nothing else int(self.shortlist.rows[action]))
        self.dining, self._credit = False, household.credit()
        self.occasion = replace(self.occasion, situation=self.scene.situation)
        self._benefits = BENEFITS[self.scene.state]
        self._mask[:NOTHING] = False
        self._mask[NOTHING:] = (possible_settings(self.occasion) >= SETS).all(1)
        return learned, self._reward(action, dinner)

    def _observation(self) -> Observation:
        seen = {name: np.zeros(shape, np.float32) for name, shape in SHAPES.items()}
        household, features = self.household, self.shortlist.features
        seen["hidden"][:4] = self.dining, household.day / DAYS, self._credit, bool(household.goals)
        if self.dining and len(features):
            seen["recipes"][: len(features)] = features
            likely = np.resize(np.argsort(-self.guess(features)), 3).tolist()
            rewards = [self.expected_reward(each) for each in likely]
            seen["hidden"][4:7] = rewards
            coming = self._week_of_scenes[household.day]
            seen["hidden"][7] = BENEFITS[coming.state].clip(0).sum()
        elif not self.dining:
            seen["kitchen"][:], seen["example"][0] = (
                kitchen_state(self.occasion),
                self.scene.example,
            )
            seen["hidden"][8:] = self._benefits * possible_settings(self.occasion)
        return seen
