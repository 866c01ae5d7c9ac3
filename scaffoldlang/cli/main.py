"""The entry point: picks the command, and turns errors into messages and exit statuses."""

import argparse
import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from scaffoldlang.core.errors import InputError, ScaffoldError
from scaffoldlang.core.version import __version__

# A command is the module of that name, with `configure(parser)` and `run(args)`. It is imported when called.
COMMANDS = {
    "render": "draw the overlay and print the prompt (the default command)",
    "check": "report the errors in specs, and with --image what will go wrong on a picture",
    "watch": "preview a spec in the browser, following each save",
    "lsp": "serve an editor: diagnostics, completion, hover text and formatting",
    "mcp": "serve an agent: tools that mark a picture, zoom into it and turn labels into pixels",
    "fmt": "rewrite spec files in standard form",
    "show": "print a spec with all that it extends merged in",
    "list": "list the presets",
    "locate": "turn the labels or coordinates in a text into source pixels",
    "ask": "put a question to a model, and read its answer",
    "run": "compare scaffolds on a data set, with statistics and a report",
    "search": "find the best variant of a space within a budget, and test it on held-out data",
    "rescore": "score a run folder afresh, with no calls",
    "score": "grade replies that were made elsewhere",
    "synth": "generate a data set with known answers",
    "probe": "look at what a scaffold does inside a local model",
}


def _overview() -> str:
    commands = "\n".join(f"  {name:<8}{summary}" for name, summary in COMMANDS.items())
    return (
        "usage: scaffoldc SPEC IMAGE... [-o PATH] [-q TEXT] [--together] [--json]\n"
        "       scaffoldc COMMAND ...\n\n"
        "SPEC is a .scaf file or the name of a preset. For example:\n"
        '  scaffoldc scaffold photo.jpg -q "Where is the cup?"\n\n'
        f"commands:\n{commands}\n\n"
        "`scaffoldc COMMAND --help` gives a command's options.\n"
        "Exit status: 0 done, 1 failed, 2 bad input."
    )


def report(error: ScaffoldError) -> int:
    """Prints the error, and returns the exit status that it calls for."""
    print(error if hasattr(error, "diagnostics") else f"error: {error}", file=sys.stderr)
    return 2 if isinstance(error, InputError) else 1


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["--version"]:
        print(f"scaffoldc {__version__}")
        return 0
    if not words or words[0] in ("-h", "--help", "help"):
        print(_overview(), file=sys.stdout if words else sys.stderr)
        return 0 if words else 2
    name = words.pop(0) if words[0] in COMMANDS else "render"
    # Pictures are checked against our own size limit, and broken EXIF data is ignored.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label such as ¥ on a terminal that lacks it
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        gc.disable()  # imports make many objects and no garbage
        command = import_module(f"scaffoldlang.cli.{name}")
        if argv is None:  # the process is ours
            gc.freeze()
            gc.set_threshold(50_000)  # torch and the like are imported later
            atexit.register(gc.freeze)
        gc.enable()
        parser = argparse.ArgumentParser(f"scaffoldc {name}", description=COMMANDS[name], allow_abbrev=False)
        command.configure(parser)
        status: int = command.run(parser.parse_intermixed_args(words))
        sys.stdout.flush()
    except ScaffoldError as error:
        return report(error)
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as in `scaffoldc ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        return report(ScaffoldError(f"{error.filename or 'the system'}: {error.strerror or error}"))
    return status
