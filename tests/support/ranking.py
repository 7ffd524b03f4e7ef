"""Menus and choices for the policy's tests."""

from functools import cache

import numpy as np

from mirepoix.weights import Weights
from mirepoix_policy import catalogue
from mirepoix_policy.digest import digest_of
from mirepoix_policy.formats import read_recipes
from mirepoix_policy.ranking import Menu, Occasion, Ranker, RankingSettings

NOW = 1_800_000_000


@cache
def starter_menu():
    return Menu([digest_of(each) for file in catalogue.FILES for each in read_recipes(file)])


@cache
def shipped(**settings):
    return Ranker(Weights(), RankingSettings(**settings))


def choose(menu=None, top=5, rng=None, allowed=None, ranker=None, **occasion):
    menu = starter_menu() if menu is None else menu
    allowed = np.ones(len(menu), bool) if allowed is None else allowed
    return (ranker or shipped()).choose(menu, allowed, Occasion(NOW, **occasion), top, rng)


def ranked(menu=None, top=5, **occasion):
    menu = starter_menu() if menu is None else menu
    return [menu.digests[each.index] for each in choose(menu, top, **occasion).picks]
