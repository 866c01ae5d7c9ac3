"""From saving a spec to the new picture in headless Chromium, beside running the command again.

python -m benchmarks.preview [--saves N]
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from PIL import Image, ImageOps
from playwright.sync_api import Browser

from tests.authoring.watching import COFFEE, SCAFFOLDC, chromium, watching

CASES = {
    "640 x 480": ((640, 480), ""),
    "640 x 480, 6 variants": ((640, 480), ", cols: 4..9"),
    "4032 x 3024": ((4032, 3024), ""),
}
# Ends at the start of the frame after the one that painted the new, decoded pictures.
_PAINTED = """() => {
  window.painted = new Promise((resolve) => {
    const later = requestAnimationFrame;
    new MutationObserver((_, observer) => {
      observer.disconnect();
      later(() => later(() => resolve(Date.now())));
    }).observe(document.getElementById("cards"), { childList: true });
  });
}"""


def _text(rows: int, more: str) -> str:
    return f'extends "scaffold"\ndots {{ rows: {rows}{more} }}\n'


def in_browser(browser: Browser, spec: Path, photo: Path, more: str, saves: int) -> list[float]:
    """Milliseconds for each save."""
    spec.write_text(_text(2, more))
    page, times = browser.new_page(viewport={"width": 1400, "height": 900}), []
    with watching(spec, photo) as url:
        page.goto(url)
        for save in range(saves):
            page.locator("article:last-child .figures").wait_for()
            page.evaluate(_PAINTED)
            time.sleep(0.1 + save % 7 / 500)  # saves fall anywhere between two polls and two frames
            start = time.time() * 1000
            spec.write_text(_text(rows := 3 + save % 8, more))
            times.append(page.evaluate("window.painted") - start)
            assert f"{rows} rows" in page.inner_text(".prompt")
            assert page.locator("img").first.evaluate("image => image.naturalWidth")
    page.close()
    return times


def by_command(spec: Path, photo: Path) -> float:
    start = time.perf_counter()
    subprocess.run([*SCAFFOLDC, spec, photo, "-o", f"{spec.parent}/out/"], check=True, capture_output=True)
    return (time.perf_counter() - start) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--saves", type=int, default=30)
    saves = parser.parse_args().saves
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        spec, photo = Path(folder) / "mine.scaf", Path(folder) / "photo.jpg"
        for name, (size, more) in CASES.items():
            ImageOps.fit(Image.open(COFFEE), size).save(photo, quality=92)
            times = in_browser(browser, spec, photo, more, saves)
            again = statistics.median(by_command(spec, photo) for _ in range(5))
            print(
                f"{name:22} median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms; "
                f"the command alone {again:.0f} ms"
            )


if __name__ == "__main__":
    main()
