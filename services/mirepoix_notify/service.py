"""The notify service."""

from mirepoix.host import Host
from mirepoix.options import Options
from mirepoix.runner.service import Service


class NotifyService(Service):
    Settings = Options

    def __init__(self, settings: Options, host: Host) -> None:
        self._host = host
