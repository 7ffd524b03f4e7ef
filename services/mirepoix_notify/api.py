"""What a notifier plugin follows."""

from typing import Protocol

from mirepoix.errors import UnavailableError
from mirepoix.plugins import PluginGroup
from mirepoix_notify.notification import Notification


class UndeliveredError(UnavailableError):
    """Its message is logged, so keep secrets out of it."""

    def __init__(self, cause: str, retry_after_s: float = 0) -> None:
        """`retry_after_s` is the least wait that the receiver asks for. Infinity means never."""
        super().__init__(cause)
        self.retry_after_s = retry_after_s


class Notifier(Protocol):
    """One contact. All notifiers share one event loop, so put blocking work in a thread."""

    async def send(self, notification: Notification) -> None:
        """Try once, and raise `UndeliveredError` on failure.

        The service does the retries, and cancels a call that takes too long.
        """

    async def close(self) -> None: ...


NOTIFIERS = PluginGroup[Notifier]("mirepoix.notifiers")
