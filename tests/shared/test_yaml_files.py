import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from mirepoix.errors import PreconditionError
from mirepoix.settings import Settings
from mirepoix.yaml_files import MAX_BYTES, parse_yaml

VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(10**9), 10**9)
    | st.sampled_from([0.5, -2.25])
    | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text("ab1 :#"), inner),
    max_leaves=10,
)


@given(VALUES)
def test_what_is_written_is_read_back(value):
    assert parse_yaml(yaml.safe_dump(value), "f") == value


@given(st.binary(max_size=40) | st.text("[]{}&*!<:,-?|>%#'\" \na1", max_size=40))
def test_anything_gives_plain_values_or_a_clear_error(text):
    try:
        value = parse_yaml(text, "f")
    except PreconditionError:
        return
    assert json.loads(json.dumps(value)) == value


def test_names_that_look_like_numbers_keep_their_spelling_and_numbers_still_count():
    text = """
        kitchens: {007: {}, 1.10: {}, no: {}, 2027-01-02: {}}
        mappings: [{device: 0x00158d0001a2b3c4, field: 1e3, kitchen: 007, place: 1.10}]
        server: {port: 08080, deadline_s: 1e3, stop_grace_s: 0.50}
    """
    settings = Settings.from_sections(parse_yaml(text, "f"))
    assert list(settings.kitchens) == ["007", "1.10", "no", "2027-01-02"]
    [it], server = settings.mappings, settings.server
    assert (it.device, it.field, it.kitchen, it.place) == (
        "0x00158d0001a2b3c4",
        "1e3",
        "007",
        "1.10",
    )
    assert (server.port, server.deadline_s, server.stop_grace_s) == (8080, 1000, 0.5)


def test_anchors_and_merges_work():
    text = "a: &a {x: 1, y: 1}\nb: &b {x: 2, z: 2}\nc: {y: 3, <<: [*a, *b]}\nd: *b"
    assert parse_yaml(text, "f") == yaml.safe_load(text)


def chained(step, count):
    return "a0: &a0 x\n" + "".join(
        f"a{n + 1}: &a{n + 1} [{', '.join(step * [f'*a{n}'])}]\n" for n in range(count)
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param("[" * 33 + "]" * 33, "nested more than 32", id="deep"),
        pytest.param("[" * 1_000_000, "nest", id="very deep"),
        pytest.param(chained(1, 40), "nested more than 32", id="deep through aliases"),
        pytest.param(chained(9, 20), "aliases written out", id="bomb"),
        pytest.param("#" * (MAX_BYTES + 1), "16 MiB", id="large"),
        ("a:\n\tb: 1", "line 2: .*not tabs"),
        ("a: &a [*a]", "alias has no anchor"),
        ("a: 1\n---\nb: 2", "line 3: a second document"),
        ("password: *hunter2", "quote text that starts with"),
        ("password: !hunter2", "quote text that starts with"),
        ("password: hunter2: x", "line 1: mapping values"),
        ("password: hunter2\npassword: hunter2", "line 2: duplicate key 'password'"),
        (b"password: hunter2\xb0", "save it as UTF-8"),
    ],
)
def test_a_bad_file_is_refused_and_no_value_is_quoted(text, cause):
    with pytest.raises(PreconditionError, match=cause) as raised:
        parse_yaml(text, "f")
    assert "hunter2" not in str(raised.value)
