"""Shows the page to a person at this machine."""

import os
import sys
import threading
import webbrowser

from mirepoix_lab.progress import note

WILDCARDS = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}
"""How to reach, from here, a server that listens on every address."""


def show_page(url: str, *, launch: bool = True) -> None:
    """Does nothing unless standard error is a terminal."""
    if not sys.stderr.isatty():
        return
    for wildcard, local in WILDCARDS.items():
        url = url.replace(f"//{wildcard}:", f"//{local}:")
    note(f"The page is at {url}")
    # With no desktop, a text browser would take over the terminal.
    desktop = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    if launch and desktop:
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
