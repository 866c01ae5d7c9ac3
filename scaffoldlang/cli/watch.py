"""`scaffoldc watch`: a page that shows a spec on its pictures, and follows each save."""

import argparse
import io
import os
import sys
import threading
import webbrowser
from contextlib import redirect_stderr, suppress
from dataclasses import replace
from pathlib import Path

from scaffoldlang.authoring.preview import Preview
from scaffoldlang.authoring.server import PreviewServer
from scaffoldlang.cli.options import load_marks, load_profile, load_spec
from scaffoldlang.cli.trial_options import add_trial_options, find_inputs, load_compile_options
from scaffoldlang.core.errors import SpecError
from scaffoldlang.core.picture import read_picture


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spec", metavar="SPEC", help="a .scaf file or a preset's name")
    parser.add_argument("images", metavar="IMAGE", nargs="+", help="pictures, or folders of them")
    parser.add_argument("--port", type=int, default=0, metavar="N", help="on 127.0.0.1 (default: a free one)")
    parser.add_argument("--no-open", dest="open", action="store_false", help="do not open a browser")
    add_trial_options(parser)


def run(args: argparse.Namespace) -> int:
    # An error in the spec is shown on the page, to be mended there. A wrong argument ends the command.
    with suppress(SpecError):
        load_spec(args.spec, args)
    inputs, options = find_inputs(args.images, args.together), load_compile_options(args, load_profile(args))
    read_picture(inputs[0][0])

    def find_inputs_again() -> list[list[Path]]:
        with redirect_stderr(io.StringIO()):  # the notes on skipped files have been printed once
            return find_inputs(args.images, args.together)

    folders = [path for path in map(Path, args.images) if path.is_dir()]
    preview = Preview(
        args.spec,
        lambda: (load_spec(args.spec, args), replace(options, marks=load_marks(args))),
        find_inputs_again,
        folders + ([args.marks] if args.marks else []),
        args.question,
    )
    server = PreviewServer(preview, args.port)
    with suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        print(f"watching {args.spec}; Ctrl-C stops", file=sys.stderr)
        if args.open and _has_screen():
            threading.Thread(target=webbrowser.open, args=(server.url,), daemon=True).start()
        server.run()
    return 0


def _has_screen() -> bool:
    """With no screen, `webbrowser` would take over the terminal with a text browser."""
    desktop = sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
    return desktop and sys.stdout.isatty()
