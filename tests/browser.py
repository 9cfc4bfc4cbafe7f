"""Drives pages in headless Chromium. TAMIS_SCREENSHOTS names a folder to keep their pictures in."""

import os
from pathlib import Path

from waiting import PATIENCE

HOSTILE = [
    "</script><script>window.injected=1</script>",
    '<img src=x onerror="window.injected=1"><!--',
    "\x1b[31m\x1b]0;title\x07 \u202eexe.txt",
]
SCRIPTS = ["阿明去買東西", "هذا الفيلم رائع", "great 🎉👩‍👩‍👧"]
PHONE = {"width": 360, "height": 740}
DESKTOP = {"width": 1100, "height": 800}


class Pages:
    """Opens pages, and notes each script error and each request that leaves them."""

    def __init__(self, browser):
        self.browser, self.opened, self.faults = browser, [], []

    def open(self, place, viewport=DESKTOP, scheme="light", **options):
        """`place` is a file, or the address of a server on this machine."""
        address = place.as_uri() if isinstance(place, Path) else place
        page = self.browser.new_page(viewport=viewport, color_scheme=scheme, **options)
        self.opened.append(page)
        page.set_default_timeout(1000 * PATIENCE)
        page.on("pageerror", lambda error: self.faults.append(error))
        page.on("console", lambda line: "Content Security" in line.text and self.faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(address) or self.faults.append(sent.url))
        page.goto(address)
        return page

    def close(self):
        for page in self.opened:
            if page.evaluate("window.injected"):
                self.faults.append("users' text ran as script")
            page.close()
        assert not self.faults


def fits_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def screenshot(page, name):
    if folder := os.environ.get("TAMIS_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)
