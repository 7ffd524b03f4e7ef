import logging

from mirepoix.logs import configure_logging
from mirepoix.settings import LogSettings


def test_kafkas_repeats_are_said_once_and_nobody_elses(capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    configure_logging(LogSettings())
    for name in ("kafka.net", "other"):
        for _ in range(3):
            logging.getLogger(name).error("%s is down", name)
    said = capsys.readouterr().err
    assert (said.count("kafka.net is down"), said.count("other is down")) == (1, 3)
