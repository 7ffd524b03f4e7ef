"""What the pages say of links, files and settings."""

import json
import re

import pytest
import yaml

from mirepoix.settings import SERVICES, Settings, load_settings
from mirepoix_cli.household_files import read_household
from mirepoix_lab.episodes.format import Episode
from tests.manual.pages import FENCE, PAGES, sample, samples
from tests.support import ROOT
from tests.support.commands import mirepoix


def prose(file):
    return FENCE.sub("", file.read_text(encoding="utf-8"))


def anchors(file):
    headings = re.findall(r"^#+ (.*)", prose(file), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_every_link_leads_somewhere():
    broken = []
    for file in [*PAGES.values(), ROOT / "CHANGELOG.md"]:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(file)):
            path, _, anchor = link.partition("#")
            target = file.parent / path if path else file
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{file.name}: {link}")
    assert not broken


def test_the_readme_leads_to_every_page():
    linked = re.findall(r"\(docs/([\w-]+)\.md", prose(PAGES["README"]))
    assert {"README", *linked} == PAGES.keys()


def test_the_settings_page_is_generated_and_gives_every_default(tmp_path):
    text = sample("settings", "yaml")
    assert text == mirepoix("settings").out, "run `make docs`"
    (tmp_path / "settings.yaml").write_text(text, encoding="utf-8")
    settings = load_settings(tmp_path / "settings.yaml")
    assert settings.model_dump(exclude_unset=True, exclude={"services"}) == Settings().model_dump(
        exclude={"services"}
    )
    for name in SERVICES.names():
        documented = SERVICES.settings(name, settings.services.get(name), name)
        default = SERVICES.settings(name, None, name)
        assert documented.model_dump(exclude_unset=True) == default.model_dump()


@pytest.mark.parametrize("page", [page for page in PAGES if samples(page, "yaml", "json")])
def test_sample_files_are_accepted(page, tmp_path, monkeypatch):
    monkeypatch.setenv("MIREPOIX_KAFKA__PASSWORD", "secret" if page == "access" else "")
    for language, title, text in samples(page, "yaml", "json"):
        file = tmp_path / "episode.yaml"
        file.write_text(text, encoding="utf-8")
        if language == "json":
            assert json.JSONDecoder().raw_decode(text)[0]
        elif title or page == "kubernetes" or text.startswith("triggers:"):  # Another program's.
            assert yaml.safe_load(text)
        elif text.startswith("members:"):
            assert read_household(file).members
        elif text.startswith("format:"):
            assert Episode.at(tmp_path)
        else:
            assert load_settings(file).model_fields_set
