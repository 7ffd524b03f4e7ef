import math

import numpy as np
import pytest

from mirepoix import client
from mirepoix.errors import InvalidInputError
from mirepoix.settings import Settings
from mirepoix.vectors import unpack
from mirepoix_lab.local import LocalModels
from mirepoix_sensor.statistics import BLOCK


def last_vector(models, kitchen, rows):
    sent = [client.readings(kitchen, row, source="hub", time=10 * i) for i, row in enumerate(rows)]
    return unpack(models.encode(sent)[-1].embeddings[0].vector)


def test_the_statistics_are_those_of_the_window(inference):
    encoders = {"graph": False, "statistics": True}
    models = LocalModels(Settings.from_sections({"sensor": {"encoders": encoders}}), inference)
    values = [500] + [100 + 5 * step for step in range(13)]
    vector = last_vector(models, "ramp", [{"pan": (value, "°C")} for value in values])
    kept = np.array(values[1:])
    expected = [160, kept.mean(), kept.std(), 100, 160, 30]
    assert np.sinh(vector[1:7]) * 100 == pytest.approx(expected, rel=1e-4)
    assert not vector[BLOCK:].any()


def test_units_order_and_number_of_sensors_do_not_change_the_form(models):
    celsius = last_vector(models, "c", [{"pan": (100, "°C"), "hob": (1800, "W")}])
    fahrenheit = last_vector(models, "f", [{"hob": (1.8, "kW"), "pan": (212, "F")}])
    many = last_vector(models, "m", [{f"probe {i}": (i, "°C") for i in range(200)}])
    assert celsius == pytest.approx(fahrenheit, abs=1e-4)
    assert many.shape == celsius.shape


def test_a_kitchens_vector_does_not_depend_on_its_batch(models):
    sent = [
        client.readings("", {f"pan {i}": (100 + i, "°C") for i in range(count)})
        for count in (1, 40, 7)
    ]
    for one, encoding in zip(sent, models.encode(sent), strict=True):
        [together], [alone] = encoding.embeddings, models.encode([one])[0].embeddings
        assert unpack(together.vector, 256) == pytest.approx(unpack(alone.vector), abs=1e-4)
        assert unpack(together.traces[0].values).tolist() == [100] * 13


def test_a_reply_holds_a_kitchens_traces_once(models):
    sent = [client.readings("once", {f"pan {i}": (90, "°C")}, source="hub") for i in range(3)]
    assert [len(each.embeddings[0].traces) for each in models.encode(sent)] == [0, 0, 3]


def test_bad_input_is_refused(models):
    with pytest.raises(InvalidInputError, match="nan"):
        last_vector(models, "nan", [{"pan": (math.nan, "°C")}])
    with pytest.raises(InvalidInputError, match="'readings' set"):
        models.encode([client.readings("", {"pan": (1, "°C")}), client.text("", "words")])
