"""A made-up sensor log: a reading a minute from five sensors, with two meals a day."""

import math
import random
from datetime import datetime, timedelta
from pathlib import Path

HEADER = "timestamp,pan temperature (°C),air temperature (°C),hob power (W),smoke (1/m),motion"
MEALS = (12 * 60, 19 * 60)
MEAL_MINUTES = 30
FORGOTTEN_EVERY_DAYS = 9


def write(file: Path, days: float) -> Path:
    draw, start, pan = random.Random(0), datetime(2026, 1, 1), 20.0
    with file.open("w", encoding="utf-8") as log:
        print(HEADER, file=log)
        for minute in range(round(days * 1440)):
            day, of_day = divmod(minute, 1440)
            cooking = any(0 <= of_day - each < MEAL_MINUTES for each in MEALS)
            forgotten = cooking and day % FORGOTTEN_EVERY_DAYS == 0 and of_day > MEALS[1]
            air = 20 + 2 * math.sin(minute / 229) + draw.gauss(0, 0.1)
            pan += 0.2 * ((340 if forgotten else 170 if cooking else air) - pan)
            watts = draw.gauss(1500, 50) if cooking else draw.uniform(0, 2)
            print(
                f"{start + timedelta(minutes=minute)},{pan + draw.gauss(0, 0.2):.1f},{air:.2f},"
                f"{watts:.1f},{draw.uniform(0, 0.005):.4f},"
                f"{'on' if cooking and not forgotten else 'off'}",
                file=log,
            )
    return file
