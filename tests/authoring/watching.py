"""A running `scaffoldc watch`, and a browser to look at it with."""

import base64
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]
COFFEE, CAT = ROOT / "examples/coffee.jpg", ROOT / "examples/cat.jpg"
SCAFFOLDC = [sys.executable, "-m", "scaffoldlang"]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def save(path, text):
    """Saves by renaming, since on a loaded machine a file that is written in place can be seen empty."""
    (new := path.with_name(".new")).write_text(text, encoding="utf-8")
    new.replace(path)


def pictures_in(messages):
    parts = [part for each in messages if isinstance(each["content"], list) for part in each["content"]]
    urls = [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
    return [base64.b64decode(url.partition(",")[2]) for url in urls]


@contextmanager
def watching(*words):
    """Yields the page's address. The command must print no traceback."""
    command = [*SCAFFOLDC, "watch", "--no-open", *map(str, words)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, cwd=ROOT)
    try:
        yield process.stdout.readline().strip()
    finally:
        process.terminate()
        errors = process.communicate()[1]
        assert errors.startswith("watching") and "Traceback" not in errors, errors


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)
        yield browser
        browser.close()
