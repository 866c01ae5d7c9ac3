"""`scaffoldc ask`: puts a question to a model and prints its answer."""

import argparse
import asyncio
import json
import re
import sys
import threading
from pathlib import Path

from scaffoldlang.cli.inputs import find_images
from scaffoldlang.cli.main import report
from scaffoldlang.cli.model_options import add_follow_up_option, add_model_options, load_model
from scaffoldlang.cli.options import add_json_option, add_spec_options, load_marks, load_spec
from scaffoldlang.cli.outputs import add_force_option, plan
from scaffoldlang.cli.region_options import add_regions_option, load_regions_finder
from scaffoldlang.client.blocking import run_blocking
from scaffoldlang.client.client import Client
from scaffoldlang.compiler.compiled import Compiled
from scaffoldlang.compiler.result import Result
from scaffoldlang.core.errors import InputError, PictureError
from scaffoldlang.core.files import write_whole
from scaffoldlang.core.picture import read_pictures
from scaffoldlang.core.progress import progress
from scaffoldlang.renderers.formats import RASTER, format_of, image_to_bytes


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spec", metavar="SPEC", help="a .scaf file or a preset's name")
    parser.add_argument("images", metavar="IMAGE", nargs="+", help="pictures, or folders of them")
    parser.add_argument("-q", "--question", required=True, metavar="TEXT", help="what to ask")
    parser.add_argument(
        "-o",
        "--out",
        metavar="PATH",
        help="save a picture of where the answer points: a file, or a folder for a batch",
    )
    parser.add_argument(
        "--together", action="store_true", help="the images are frames of one input, not a batch"
    )
    add_force_option(parser)
    add_follow_up_option(parser)
    add_regions_option(parser)
    add_json_option(parser)
    add_spec_options(parser)
    add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    spec, images, marks = load_spec(args.spec, args), find_images(args.images), load_marks(args)
    spec.limit_variants(1, "`ask` takes one (`run` compares many)")
    inputs = [images] if args.together else [[image] for image in dict.fromkeys(images)]
    outputs = _outputs(args, inputs)
    client = Client(load_model(args), cache=args.cache)
    printer = _AnswerPrinter(inputs, args.json, named=not args.together and images != [Path(args.images[0])])

    finder, follow_up = load_regions_finder(args), args.follow_up is not False

    def start(images: list[Path]) -> Compiled:
        pictures = read_pictures(images)
        own = finder(pictures) if finder else marks
        return spec.compile(
            pictures, args.question, seed=args.seed, marks=own, profile=client.profile, follow_up=follow_up
        )

    def end(index: int, out: Compiled) -> None:
        printer.add(index, out.result)
        if outputs:
            write_whole(outputs[index], image_to_bytes(out.pointed(), format_of(outputs[index])))

    async def ask(index: int) -> None:
        """An input that cannot be read or drawn is reported, and the others go on."""
        try:
            out = await asyncio.to_thread(start, inputs[index])
        except InputError as error:
            printer.add(index, error)
        else:
            await asyncio.to_thread(end, index, await client.converse(out, seed=args.seed))
        advance(1)

    async def ask_all() -> None:
        async with client:
            await client.each(ask, range(len(inputs)))

    with progress(len(inputs), "image") as advance:
        run_blocking(ask_all())
    if client.calls or client.hits:
        tokens = f"{client.usage.input_tokens:,} in, {client.usage.output_tokens:,} out"
        print(f"calls: {client.calls:,}; from the cache: {client.hits:,}; tokens: {tokens}", file=sys.stderr)
    return printer.status


def _outputs(args: argparse.Namespace, inputs: list[list[Path]]) -> list[Path]:
    """A file for each input, checked before any call is paid for."""
    if not args.out:
        return []
    keep = [Path(args.spec), *filter(None, [args.marks]), *inputs[0]]
    tasks = plan([each[:1] for each in inputs], [{}], args.out, None, keep, args.force)
    outputs = [Path(task.outputs[0][0]) for task in tasks]
    if outputs[0].suffix.lower() not in RASTER:
        raise InputError(f"cannot write `{outputs[0]}`: the formats of `ask` are {', '.join(RASTER)}")
    return outputs


class _AnswerPrinter:
    """Prints results in the order of the inputs, each as soon as those before it are out."""

    def __init__(self, inputs: list[list[Path]], as_json: bool, named: bool) -> None:
        self.status = 0
        self._inputs, self._as_json, self._named = inputs, as_json, named
        self._early: dict[int, Result | InputError] = {}
        self._printed = 0
        self._lock = threading.Lock()

    def add(self, index: int, result: Result | InputError) -> None:
        with self._lock:
            self._early[index] = result
            while self._printed in self._early:
                self._print(self._inputs[self._printed], self._early.pop(self._printed))
                self._printed += 1

    def _print(self, images: list[Path], result: Result | InputError) -> None:
        prefix = f"{images[0]}: " * self._named
        if isinstance(result, InputError):
            print("" if isinstance(result, PictureError) else prefix, end="", file=sys.stderr)
            self.status = max(self.status, report(result))
            return
        if result.status != "ok":
            self.status = max(self.status, int(result.status == "failed"))
            reply = f"\n{result.reply}" if result.reply and not self._as_json else ""
            print(_plain(f"{prefix}{result.status}: {result.detail}{reply}"), file=sys.stderr)
        elif result.detail and not self._as_json:
            print(f"{prefix}note: {result.detail}", file=sys.stderr)
        if self._as_json:
            print(json.dumps({"images": list(map(str, images)), **result.to_json()}), flush=True)
        elif result.status == "ok":
            answer = result.answer
            text = answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)
            print(_plain(f"{images[0]}\t{' '.join(text.split())}" if self._named else text), flush=True)


def _plain(text: str) -> str:
    """A model's text without the control codes that a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)
