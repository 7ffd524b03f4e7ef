from benchmarks.scale.stopwatch import Stopwatch


def test_its_commands_do_not_see_the_settings_of_whoever_runs_it(tmp_path, monkeypatch):
    monkeypatch.setenv("MIREPOIX_SETTINGS", str(tmp_path / "missing.yaml"))
    monkeypatch.setenv("MIREPOIX_DATABASE__UNKNOWN", "1")
    seconds, _ = Stopwatch(tmp_path).run("settings")
    assert seconds > 0
