"""The process that makes breakdowns: `python -m mirepoix_explain.child NICENESS`.

It reads pickles from its parent: the weights and folders, then a request and its summary at a time.
SIGUSR1 makes it abandon a job that is no alert's, and reply None, with its networks still loaded.
"""

import os
import pickle
import signal
import sys
from contextlib import suppress
from pathlib import Path

_SIGNALS: list[int] = []
"""Not an Event, whose lock a signal's handler could find taken."""


class _AbandonedError(Exception):
    pass


def _abandon_if_asked() -> None:
    if _SIGNALS:
        raise _AbandonedError


def give_way(niceness: int) -> None:
    """To every other process: for the cores, and for memory if the system runs out."""
    if sys.platform != "win32":
        os.nice(niceness)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def serve() -> None:
    # What a library prints must not mix with the replies.
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    weights, folders = pickle.load(requests)

    import traceback

    import torch

    from mirepoix.bus.embedded import EmbeddedBus
    from mirepoix.host import Host
    from mirepoix.inference.local import LocalInference
    from mirepoix.v1.explain_service_pb2 import ExplainRequest
    from mirepoix.v1.explanation_pb2 import Explanation
    from mirepoix_explain.detail.breakdowns import detailed
    from mirepoix_explain.means import Means

    # Threads that wait for each other do badly when any of them may be put aside.
    torch.set_num_threads(1)
    host = Host(EmbeddedBus(), LocalInference(folders, device="cpu"), weights=weights)
    while True:
        request, summary, urgent = pickle.load(requests)
        means = Means(host, folders) if urgent else Means(host, folders, _abandon_if_asked)
        reply: bytes | str | None
        try:
            means.check()
            asked = ExplainRequest.FromString(request), Explanation.FromString(summary)
            reply = detailed(*asked, means).SerializeToString()
        except _AbandonedError:
            reply = None
        except Exception:
            reply = traceback.format_exc()
        _SIGNALS.clear()
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    give_way(int(sys.argv[1]))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent, which ends us.
    if sys.platform != "win32":
        signal.signal(signal.SIGUSR1, lambda number, _: _SIGNALS.append(number))
    with suppress(EOFError):
        serve()
