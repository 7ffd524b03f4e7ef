"""`make docs`: writes what `mirepoix settings` prints into docs/settings.md."""

from tests.manual.pages import PAGES, sample
from tests.support.commands import mirepoix

if __name__ == "__main__":
    page = PAGES["settings"].read_text(encoding="utf-8")
    written = page.replace(sample("settings", "yaml"), mirepoix("settings").out)
    PAGES["settings"].write_text(written, encoding="utf-8")
