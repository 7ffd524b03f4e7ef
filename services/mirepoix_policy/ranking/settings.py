"""The setting `policy.ranking`."""

from pydantic import Field

from mirepoix.options import Options


class RankingSettings(Options):
    nutrition_weight: float = Field(
        1, ge=0, le=100, description="Of nutrition in the reward. It acts through training."
    )
    satisfaction_weight: float = Field(
        1, ge=0, le=100, description="Of satisfaction in the reward. It acts through training."
    )
    safety_weight: float = Field(
        1, ge=0, le=100, description="Of safety in the reward. It acts through training."
    )
    eps: float = Field(
        0.1, ge=0, le=1, description="The chance that a household's first choice is made at random."
    )
    decay: float = Field(0.98, gt=0, le=1, description="Multiplies `eps` after each choice.")
    eps_min: float = Field(0.05, ge=0, le=1, description="Where the decay of `eps` stops.")
    explore_among: int = Field(
        10, ge=2, le=100, description="A random choice is one of this many of the best."
    )

    def eps_after(self, choices: int) -> float:
        """`eps = max(eps·decay, eps_min)`, that many times. An `eps` of 0 stays 0."""
        return max(self.eps * self.decay**choices, min(self.eps_min, self.eps))
