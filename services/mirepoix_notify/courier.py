"""Calls notifiers on an event loop of its own, so that the handler never waits for one."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor

from mirepoix.errors import MirepoixError
from mirepoix_notify.api import Notifier, UndeliveredError
from mirepoix_notify.notification import Notification

MAX_AT_ONCE = 16
"""For each contact. Urgent notifications have as many again, so they never queue behind others."""

Attempt = Future[UndeliveredError | None]


class Courier:
    def __init__(self, notifiers: Mapping[str, Notifier], timeout_s: float) -> None:
        self.contacts = notifiers.keys()
        self._notifiers = notifiers
        self._timeout_s = timeout_s
        self._slots: dict[tuple[str, bool], asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(MAX_AT_ONCE)
        )
        self._loop = asyncio.new_event_loop()
        # Host names are looked up in these. One contact's dead name server would fill the default.
        self._loop.set_default_executor(ThreadPoolExecutor(1000))
        self._thread = threading.Thread(target=self._loop.run_forever, name="courier", daemon=True)
        self._thread.start()

    def start(self, contact: str, notification: Notification) -> Attempt:
        return asyncio.run_coroutine_threadsafe(self._send(contact, notification), self._loop)

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _send(self, contact: str, notification: Notification) -> UndeliveredError | None:
        try:
            async with self._slots[contact, notification.urgent], asyncio.timeout(self._timeout_s):
                await self._notifiers[contact].send(notification)
        except UndeliveredError as error:
            return error
        except TimeoutError:
            return UndeliveredError(f"no answer in {self._timeout_s:g} s")
        except Exception as error:
            # A library's own words may quote an address or a key.
            ours = isinstance(error, MirepoixError)
            return UndeliveredError(str(error) if ours else type(error).__name__)
        return None

    async def _close(self) -> None:
        sending = asyncio.all_tasks() - {asyncio.current_task()}
        for task in sending:
            task.cancel()
        await asyncio.gather(*sending, return_exceptions=True)
        closing = (notifier.close() for notifier in self._notifiers.values())
        await asyncio.gather(*closing, return_exceptions=True)
