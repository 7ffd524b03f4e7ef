"""Chooses among the recipes that a household may eat, says why, and learns from what follows."""

from mirepoix_policy.ranking.advice import Advice
from mirepoix_policy.ranking.crowd import Crowd
from mirepoix_policy.ranking.goals import GOALS
from mirepoix_policy.ranking.menu import Menu
from mirepoix_policy.ranking.occasion import Event, Occasion
from mirepoix_policy.ranking.pantry import at_hand
from mirepoix_policy.ranking.ranker import Choice, Pick, Ranker
from mirepoix_policy.ranking.reasons import Factor
from mirepoix_policy.ranking.retraining import Estimate, Retrained, retrain
from mirepoix_policy.ranking.reward import reward_of
from mirepoix_policy.ranking.settings import RankingSettings

__all__ = [
    "GOALS",
    "Advice",
    "Choice",
    "Crowd",
    "Estimate",
    "Event",
    "Factor",
    "Menu",
    "Occasion",
    "Pick",
    "Ranker",
    "RankingSettings",
    "Retrained",
    "at_hand",
    "retrain",
    "reward_of",
]
