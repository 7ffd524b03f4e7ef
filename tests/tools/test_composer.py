from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mirepoix.errors import InvalidInputError
from mirepoix_lab.composer.draws import Draws
from mirepoix_lab.composer.logs import Logs
from mirepoix_lab.composer.simulated import simulated
from mirepoix_lab.episodes.format import DANGERS, EVENTS, Episode, Manifest, Span
from mirepoix_lab.episodes.splits import SHARES, SPLITS, deal, split_episodes
from tests.support.commands import mirepoix


def write(folder, hazard="none", **origins):
    labels = (Span(start_s=0, end_s=0, hazard=hazard),)
    Episode(folder, Manifest(origins=origins, labels=labels)).save()
    (folder / EVENTS).touch()


@given(st.dictionaries(st.text(max_size=4), st.integers(0, 3)))
def test_dealing_gives_training_each_stratum_and_every_split_a_share(strata):
    splits = deal(strata, SHARES)
    assert splits == deal(dict(reversed(strata.items())), SHARES)
    for stratum in set(strata.values()):
        got = [splits[name] for name in strata if strata[name] == stratum]
        assert set(got) == set(SPLITS[: len(got)])


def test_episodes_joined_by_origins_stay_in_one_split(tmp_path):
    for number in range(30):
        write(tmp_path / str(number), vision=f"photo {number // 2}", audio=f"clip {number // 3}")
    for episodes in split_episodes(tmp_path).values():
        chains = [int(each.folder.name) // 6 for each in episodes]
        assert chains
        assert all(chains.count(each) == 6 for each in chains)


def test_named_splits_that_share_an_origin_are_refused(tmp_path):
    write(tmp_path / "train/a", vision="photo")
    write(tmp_path / "test/b", vision="photo")
    with pytest.raises(InvalidInputError, match="different splits"):
        split_episodes(tmp_path)


@pytest.mark.parametrize(("state", "low", "high"), [("overheating", 290, 400), ("lit", 10, 120)])
def test_simulated_readings_end_in_the_state_asked_for(state, low, high):
    draws = Draws(0)
    for _ in range(8):
        events, _ = simulated("val", state, "pan", draws, 0)
        own = [each for each in events if each.source in ("probe", "probe1")]
        assert low < max(own, key=lambda each: each.offset_s).readings[0].value < high


def test_real_logs_pass_on_no_column_that_gives_the_label_away(data):
    events, origin = Logs(data).take("test", "lab-fires", "smoke", Draws(0))
    assert origin.startswith("lab-fires/")
    sensors = {reading.sensor for each in events for reading in each.readings}
    assert sensors == {"air temperature", "humidity", "TVOC", "CO2"}


def test_no_source_of_composed_episodes_feeds_two_splits(composed):
    splits_of, tags, dangers = defaultdict(set), set(), defaultdict(list)
    for split, episodes in split_episodes(composed).items():
        for episode in episodes:
            manifest, faults = episode.manifest, []
            [span] = manifest.labels
            events = episode.events(faults)
            media = [
                (episode.folder / (e.picture or e.sound)) for e in events if e.picture or e.sound
            ]
            for source in [*manifest.origins.values(), *(each.read_bytes() for each in media)]:
                splits_of[source].add(split)
            assert manifest.composed
            assert not faults
            assert set(span.shown_by or ()) <= {each.sense for each in events}
            assert span.shown_by or span.hazard == "none"
            if span.hazard == "overheating":
                assert "pan temperature" in {r.sensor for e in events for r in e.readings or ()}
            tags |= set(manifest.tags)
            for sense in {each.sense for each in events}:
                dangers[sense].append(span.hazard in DANGERS)
    assert all(len(each) == 1 for each in splits_of.values())
    assert tags >= {"steam", "covered-lens", "loud-fan", "dead-sensor", "candle"}
    assert all(0.2 < sum(each) / len(each) < 0.4 for each in dangers.values())


def test_composing_overwrites_nothing(composed, data):
    assert "is not empty" in mirepoix("compose", data, "--out", composed, expect=1).err
