"""Carbon monoxide as a dose over time."""

import math
from itertools import pairwise

MINUTES_TO_ALARM = ((35, 200), (50, 76), (75, 64), (100, 28), (150, 18), (280, 2), (1000, 0.5))
"""By ppm, inside the windows of both UL 2034 and EN 50291.

They conflict at 400 ppm, where UL wants 4 minutes' silence and EN an alarm in 3. EN's is followed.
"""
LOWEST_PPM = MINUTES_TO_ALARM[0][0]
CLEAR_BELOW_PPM = 30
HALF_LIFE_S = 7200
MAX_DOSE = 1.2


def between(first_ppm: float, second_ppm: float) -> float:
    """The air between two readings. Of two that disagree the lower, so a spike adds nothing."""
    low, high = sorted((first_ppm, second_ppm))
    return (low + high) / 2 if high < 1.5 * low else low


def after(dose: float, ppm: float, length_s: float) -> float:
    """The dose after breathing this air for so long."""
    if ppm < LOWEST_PPM:
        return dose and dose * math.exp2(-length_s / HALF_LIFE_S)
    return min(dose + length_s / seconds_to_alarm(ppm), MAX_DOSE)


def seconds_to_alarm(ppm: float) -> float:
    """From no dose. Between the table's rows, a straight line on logarithmic axes."""
    for (low, slow), (high, fast) in pairwise(MINUTES_TO_ALARM):
        if ppm <= high:
            return 60 * slow * math.pow(fast / slow, math.log(ppm / low) / math.log(high / low))
    return 60 * MINUTES_TO_ALARM[-1][1]
