"""The manual's samples, as they are written."""

import re

from mirepoix.options import Options
from mirepoix.settings import SERVICES, Settings, load_settings
from tests.support import ROOT
from tests.support.commands import Served, mirepoix


def sample(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.search(rf"```{language}\n(.*?)```", text, re.DOTALL)[1]


def test_the_settings_page_gives_every_key_with_its_default(tmp_path):
    file = tmp_path / "settings.yaml"
    file.write_text(sample("settings.md", "yaml"), encoding="utf-8")
    settings = load_settings(file)
    assert settings.model_fields_set == Settings.model_fields.keys()
    sections = {
        name: (each, getattr(Settings(), name))
        for name, each in settings
        if isinstance(each, Options)
    }
    for name in SERVICES.names():
        given = settings.services.get(name)
        sections[name] = SERVICES.settings(name, given, name), SERVICES.settings(name, None, name)
    for documented, default in sections.values():
        assert documented.model_dump(exclude_unset=True) == default.model_dump()


def test_the_python_sample_prints_an_alert(tmp_path, capsys):
    with Served(tmp_path / "log", "gateway", "guard") as server:
        exec(sample("api.md", "python").replace("127.0.0.1:50051", server.listening()["grpc"]))
    assert "The pan (left hob) is at 327 °C" in capsys.readouterr().out


def test_the_sample_log_is_guarded_in_full(tmp_path):
    (tmp_path / "log.csv").write_text(sample("commands.md", "csv"), encoding="utf-8")
    assert mirepoix("replay", tmp_path / "log.csv").err.count("' as ") == 3
