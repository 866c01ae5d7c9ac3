"""`scaffoldc check`: reports the errors in specs and, given pictures, what will go wrong on them."""

import argparse
import json
import sys
from pathlib import Path

from scaffoldlang.authoring.review import Review, review
from scaffoldlang.authoring.trial import CompileOptions
from scaffoldlang.authoring.variants import check_combinations, spread
from scaffoldlang.cli.each_spec import add_specs, for_each_spec
from scaffoldlang.cli.main import report
from scaffoldlang.cli.options import add_json_option, load_profile, load_spec
from scaffoldlang.cli.trial_options import add_trial_options, find_inputs, load_compile_options
from scaffoldlang.compiler.spec import Spec
from scaffoldlang.core.errors import InputError, PictureError
from scaffoldlang.core.picture import read_picture
from scaffoldlang.core.progress import progress

MAX_REVIEWED = 64
_SECONDS = 2


def configure(parser: argparse.ArgumentParser) -> None:
    add_specs(parser)
    parser.add_argument(
        "--image",
        action="append",
        default=[],
        help="also try the specs on this picture or folder, and exit with 1 on a warning; may be repeated",
    )
    add_json_option(parser)
    add_trial_options(parser)


def run(args: argparse.Namespace) -> int:
    if not args.image and (args.model or args.json):
        raise InputError(f"{'-m' if args.model else '--json'} needs a picture to check on: --image IMAGE")
    inputs = find_inputs(args.image, args.together) if args.image else []
    options = load_compile_options(args, load_profile(args))
    if args.model and not options.profile.resizes:
        print(f"note: how {args.model} resizes pictures is not known; see `--param profile`", file=sys.stderr)

    def check(name: str) -> int:
        space = load_spec(name, args)
        seen, total = check_combinations(space, _SECONDS), space.variant_count
        if inputs:
            return _check_on(inputs, space, options, args.json)
        sampled = f" (every value checked, and {seen:,} combinations)" * (seen < total)
        print(f"{name}: ok{f', {total:,} variants{sampled}' * (total > 1)}", file=sys.stderr)
        return 0

    return for_each_spec(args, check)


def _check_on(inputs: list[list[Path]], space: Spec, options: CompileOptions, as_json: bool) -> int:
    status, variants = 0, list(spread(space, MAX_REVIEWED))
    if len(variants) < space.variant_count:
        print(f"note: trying {len(variants)} of {space.variant_count:,} variants", file=sys.stderr)
    with progress(len(inputs) * len(variants), "overlay") as advance:
        for paths in inputs:
            try:
                pictures = [read_picture(path) for path in paths]
            except PictureError as error:
                status = max(status, report(error))
                advance(len(variants))
                continue
            for variant in variants:
                try:
                    found = review(variant, options.compile(variant, pictures), options.profile)
                    _print(variant, paths, found, as_json)
                    status = max(status, int(bool(found.findings)))
                except InputError as error:
                    print(f"{variant.name} on {paths[0]}:", file=sys.stderr)
                    status = max(status, report(error))
                advance(1)
    return status


def _print(variant: Spec, paths: list[Path], found: Review, as_json: bool) -> None:
    if as_json:
        about = {"spec": variant.name, "variant": variant.variant, "images": list(map(str, paths))}
        print(json.dumps(about | found.to_json()))
        return
    for path, figures in zip(paths, found.frames, strict=True):
        print(f"{variant.name} on {path}: {figures}{'' if found.findings else '; ok'}")
    for finding in found.findings:
        print(finding)
