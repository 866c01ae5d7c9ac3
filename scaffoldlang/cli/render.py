"""`scaffoldc SPEC IMAGE...`: writes overlays and prints prompts."""

import argparse
import json
import math
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from scaffoldlang.cli.inputs import find_images
from scaffoldlang.cli.main import report
from scaffoldlang.cli.model_options import add_model_options
from scaffoldlang.cli.options import (
    add_json_option,
    add_ray_option,
    add_spec_options,
    load_marks,
    load_profile,
    load_spec,
)
from scaffoldlang.cli.outputs import DEFAULT_FOLDER, RenderJob, add_force_option, plan
from scaffoldlang.cli.region_options import add_regions_option, load_regions_finder
from scaffoldlang.compiler.compiled import Compiled
from scaffoldlang.compiler.spec import Spec
from scaffoldlang.core.errors import InputError, PictureError, ScaffoldError, SpecError
from scaffoldlang.core.files import write_whole
from scaffoldlang.core.parallel import cores, parallel_map
from scaffoldlang.core.picture import Picture, Unread, read_picture
from scaffoldlang.core.profile import Profile
from scaffoldlang.core.progress import progress
from scaffoldlang.core.scene import Frame
from scaffoldlang.marks.regions import Region
from scaffoldlang.renderers.contact import Thumbnail, contact_sheet, thumbnail
from scaffoldlang.renderers.formats import FORMATS, RASTER, format_of, image_to_bytes, to_bytes
from scaffoldlang.renderers.raster import overlay

if TYPE_CHECKING:
    from scaffoldlang.core.cluster import Parcel
    from scaffoldlang.regions.finder import RegionFinder

MAX_RENDERED = 256
MAX_SPACE_SECONDS = 3
"""Of processor time, to lay out all variants on one image."""
MAX_SPACE_PIXELS = 250_000_000
"""That all variants together may add to one image."""

Save = Callable[[Path, bytes], None]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spec", metavar="SPEC", help="a .scaf file or a preset's name")
    parser.add_argument("images", metavar="IMAGE", nargs="+", help="pictures, or folders of them")
    parser.add_argument(
        "-o",
        "--out",
        metavar="PATH",
        help="a file, whose suffix picks the format, or a folder, where inputs keep theirs "
        f"(default: NAME.scaf.SUFFIX here, or {DEFAULT_FOLDER}/ for several)",
    )
    add_force_option(parser)
    parser.add_argument("-q", "--question", default="", metavar="TEXT", help="the question for the prompt")
    parser.add_argument(
        "--together", action="store_true", help="the images are frames of one input, not a batch"
    )
    parser.add_argument("--format", choices=[suffix[1:] for suffix in FORMATS], help="for files in a folder")
    parser.add_argument("--no-photo", action="store_true", help="SVG or PDF of the marks alone")
    parser.add_argument("-j", "--jobs", type=int, metavar="N", help="how many cores to use (default: all)")
    add_regions_option(parser)
    add_ray_option(parser)
    add_json_option(parser)
    add_spec_options(parser)
    add_model_options(parser, required=False)


class Done(NamedTuple):
    printed: list[tuple[str, str]]
    """For each variant, its name and what goes to standard output."""
    error: ScaffoldError | None = None


@dataclass(frozen=True)
class Renderer:
    space: Spec
    variants: list[Spec]
    question: str
    seed: int
    marks: tuple[Region, ...] | None
    profile: Profile
    photo: bool
    as_json: bool
    threads: int
    finder: "RegionFinder | None"

    def __call__(self, task: RenderJob) -> Done:
        # The frames of a sequence are decoded as they are written, so only a few are in memory at once.
        return self._render(task, Unread if len(task.images) > 1 else read_picture, write_whole)

    def in_memory(self, sent: tuple[RenderJob, dict[str, "Parcel"]]) -> tuple[Done, dict[Path, bytes]]:
        """For a machine that does not see our files."""
        (task, parcels), files = sent, dict[Path, bytes]()
        return self._render(task, lambda path: parcels[path].read(), files.__setitem__), files

    def _render(self, task: RenderJob, read: Callable[[str], Picture], save: Save) -> Done:
        try:
            compiled = self._compile([read(path) for path in task.images])
            printed = [
                (spec.name, self._text(spec, out, outputs))
                for spec, out, outputs in zip(self.variants, compiled, task.outputs, strict=True)
            ]
            unwritten = {
                (image, variant): out.scene.frames[image]
                for image in range(len(task.images))
                for variant, out in enumerate(compiled)
            }
            del compiled

            def write(key: tuple[int, int]) -> Thumbnail | None:
                frame = unwritten.pop(key)  # its pixels go as soon as they are written
                return self._write(task, key[1], frame, save)

            thumbnails = list(filter(None, parallel_map(write, list(unwritten), self.threads)))
            if task.sheet:
                save(Path(task.sheet), image_to_bytes(contact_sheet(thumbnails), format_of(Path(task.sheet))))
        except ScaffoldError as error:
            return Done([], error)
        return Done(printed)

    def _compile(self, pictures: list[Picture]) -> list[Compiled]:
        """All variants are laid out before any is written."""
        marks = self.finder(pictures) if self.finder else self.marks
        compiled, added, start = list[Compiled](), 0, time.thread_time()
        for spec in self.variants:
            share = max((time.thread_time() - start) / MAX_SPACE_SECONDS, added / MAX_SPACE_PIXELS)
            if share > len(pictures):
                self.space.limit_variants(len(compiled), "they are too much work to render at once")
            try:
                out = spec.compile(pictures, self.question, seed=self.seed, marks=marks, profile=self.profile)
                _ = out.prompt
            except SpecError as error:
                raise error.in_variant(spec.name if spec.variant else "") from None
            if len(out.scene.frames) < len(pictures):
                raise InputError(f"`{spec.name}` sends one crop at a time; render it without --together")
            if out.waiting > 1 and len(self.variants) == 1:
                warnings.warn("the first turn holds several requests; only the first is drawn", stacklevel=1)
            added += sum(max(0, math.prod(f.size) - 2 * math.prod(f.source.size)) for f in out.scene.frames)
            compiled.append(out)
        return compiled

    def _text(self, spec: Spec, out: Compiled, outputs: tuple[str, ...]) -> str:
        if not self.as_json:
            return out.prompt
        frames = [
            {"output": path} | frame.to_json() for path, frame in zip(outputs, out.scene.frames, strict=True)
        ]
        return json.dumps({"variant": spec.variant, "prompt": out.prompt, "frames": frames})

    def _write(self, task: RenderJob, variant: int, frame: Frame, save: Save) -> Thumbnail | None:
        """The first image of each variant also gives a thumbnail for the contact sheet."""
        path = Path(task.outputs[variant][frame.index])
        kind = format_of(path)
        if frame.index or not task.sheet:
            save(path, to_bytes(frame, kind, self.photo))
            return None
        drawn = overlay(frame)
        data = image_to_bytes(drawn, kind) if kind in RASTER.values() else to_bytes(frame, kind, self.photo)
        save(path, data)
        chosen = self.variants[variant].variant.items()
        return thumbnail(
            drawn, [str(value) if key == "variant" else f"{key}: {value}" for key, value in chosen]
        )


def run(args: argparse.Namespace) -> int:
    space = load_spec(args.spec, args)
    space.limit_variants(MAX_RENDERED, f"at most {MAX_RENDERED} are rendered at once")
    variants, images = list(space.variants()), find_images(args.images)
    inputs = [images] if args.together else [[image] for image in dict.fromkeys(images)]
    keep = [Path(args.spec), *filter(None, [args.marks])]
    tasks = plan(inputs, [spec.variant for spec in variants], args.out, args.format, keep, args.force)
    if args.no_photo and format_of(Path(tasks[0].outputs[0][0])) not in ("svg", "pdf"):
        raise InputError("--no-photo needs SVG or PDF output")
    finder = load_regions_finder(args)
    jobs = args.jobs or (1 if finder else cores())  # its model uses all cores, and is loaded once
    threads = max(1, jobs // len(tasks)) if args.ray is None else 1
    marks, profile = load_marks(args), load_profile(args)
    render = Renderer(
        space,
        variants,
        args.question,
        args.seed,
        marks,
        profile,
        not args.no_photo,
        args.json,
        threads,
        finder,
    )

    if args.ray is None:
        results = parallel_map(render, tasks, jobs, processes=True)
    else:
        results = _on_cluster(render, tasks, args.ray, args.jobs)
    status, failed, last = 0, 0, None
    stdout = sys.stdout  # which is redirected while Ray runs
    with progress(len(tasks), "image") as advance:
        for task, done in zip(tasks, results, strict=True):
            advance(1)
            if done.error:
                if len(tasks) > 1 and not isinstance(done.error, PictureError):
                    print(f"{task.images[0]}:", file=sys.stderr)
                status, failed = max(status, report(done.error)), failed + 1
            for name, text in done.printed:
                if len(variants) > 1 and not args.json:
                    print(f"--- {name}", file=sys.stderr)
                # A batch mostly shares one prompt, which is printed once.
                if text and (args.json or len(variants) > 1 or text != last):
                    print(last := text, file=stdout, flush=len(variants) > 1)
    if failed < len(tasks):
        _summarise(tasks, failed)
    return status


def _on_cluster(
    render: Renderer, tasks: Sequence[RenderJob], address: str, jobs: int | None
) -> Iterator[Done]:
    from scaffoldlang.core.cluster import Parcel, cluster_map

    sent = ((task, {path: Parcel.of(path) for path in task.images}) for task in tasks)
    for done, files in cluster_map(render.in_memory, sent, address, jobs):
        try:
            for path, data in files.items():
                write_whole(path, data)
        except ScaffoldError as error:
            done = Done([], error)
        yield done


def _summarise(tasks: list[RenderJob], failed: int) -> None:
    first = tasks[0]
    names = [name for outputs in first.outputs for name in outputs]
    if len(tasks) == 1 and len(names) <= 4:
        what = ", ".join(names)
    else:
        what = f"{(len(tasks) - failed) * len(names)} overlays in {Path(names[0]).parent}/"
    if first.sheet and len(tasks) == 1:
        what += f" and the contact sheet {first.sheet}"
    if failed:
        what += f"; {failed} of {len(tasks)} inputs failed"
    print(f"wrote {what}", file=sys.stderr)
