"""`scaffoldc probe`: looks at what a scaffold does inside a local model."""

import argparse
import json
import re
import sys
from dataclasses import fields
from pathlib import Path
from typing import Any

from scaffoldlang.cli.data_options import data_settings
from scaffoldlang.cli.model_options import load_model
from scaffoldlang.cli.options import add_json_option, load_spec
from scaffoldlang.cli.scoped import Scoped, require_one
from scaffoldlang.probes.options import ProbeOptions
from scaffoldlang.probes.run import DEFAULT_SPEC, PROBES, run_probes

_REPEATED: dict[str, Any] = {"action": "append", "default": []}


def _layers(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*(\d+)\s*(?:(?:\.\.|[-\u2013])\s*(\d+)\s*)?", text)):
        raise argparse.ArgumentTypeError(f"write it as FIRST..LAST, such as 22..27, not {text!r}")
    return int(match[1]), int(match[2] or match[1])


def configure(parser: argparse.ArgumentParser) -> None:
    kinds = "; ".join(f"{name} ({summary})" for name, summary in PROBES.items())
    parser.add_argument("probes", metavar="PROBE", nargs="+", type=str.lower, help=f"{kinds}; or all")
    parser.add_argument(
        "-o", "--out", metavar="DIR", required=True, help="folder for the numbers and figures"
    )
    parser.add_argument("-m", "--model", action=Scoped, required=True, help="hf:NAME_OR_FOLDER")
    parser.add_argument("--param", metavar="KEY=VALUE", help="a setting of the model", **_REPEATED)
    parser.add_argument("--spec", default=DEFAULT_SPEC, help=f"a file or a preset (default: {DEFAULT_SPEC})")
    parser.add_argument(
        "--set", metavar="KEY=VALUE", help="change a setting, as in rows.count=5", **_REPEATED
    )
    parser.add_argument(
        "--seed", metavar="N", type=int, help=f"of scenes and labels (default: {ProbeOptions.seed})"
    )
    parser.add_argument("--n", "-n", metavar="N", type=int, help=f"scenes (default: {ProbeOptions.n})")
    parser.add_argument(
        "--objects",
        metavar="N",
        type=int,
        help="in each generated scene (default: 15); swap, heads and symbols have 4",
    )
    parser.add_argument(
        "--layers",
        metavar="A..B",
        type=_layers,
        help="to average over, from 0 (default: by the model's depth)",
    )
    parser.add_argument("-q", "--question", metavar="TEXT", help="ask for the description, in both arms")
    parser.add_argument("--listing", action="store_true", help="ask for a list by label, as the paper does")
    parser.add_argument(
        "--reference", action="store_true", help="the model reads a true description, not its own"
    )
    parser.add_argument(
        "--window", metavar="N", type=int, help=f"tokens, for decay (default: {ProbeOptions.window})"
    )
    parser.add_argument(
        "--pad", metavar="N", type=int, help=f"patches swapped around an object (default: {ProbeOptions.pad})"
    )
    add_json_option(parser)
    data = parser.add_argument_group("your own pictures, in place of generated scenes")
    data.add_argument(
        "--data",
        action=Scoped,
        metavar="PATH",
        help="a data file with `image`, and maybe `question` and `boxes`",
    )
    data.add_argument("--task", metavar="NAME", help="the benchmark that --data holds; it gives no boxes")
    data.add_argument(
        "--images", metavar="DIR", help="what image paths are relative to, if not the data file"
    )
    data.add_argument("--column", metavar="OURS=YOURS", help="rename a column: boxes=objects", **_REPEATED)
    data.add_argument(
        "--where", metavar="COLUMN=VALUE", help="keep only the rows with this value", **_REPEATED
    )
    data.add_argument("--synonyms", metavar="PATH", type=Path, help="the word lists, if the task needs them")
    parser.set_defaults(
        base_url=None, api_key_env=None, answer_type=None, metric=None, box_format=None, bem=None
    )  # no server, no grading


def run(args: argparse.Namespace) -> int:
    require_one(args, "data", "--data")
    names = [each for name in args.probes for each in (PROBES if name == "all" else [name])]
    options = {
        each.name: value for each in fields(ProbeOptions) if (value := getattr(args, each.name)) is not None
    }
    data = {name: value for name, value in data_settings(args).items() if value}
    spec = load_spec(args.spec, args)
    for result in run_probes(
        names, ProbeOptions(**options), model=load_model(args), out=args.out, spec=spec, **data
    ):
        print(json.dumps(result) if args.json else _table(result), flush=True)
        for note in result["notes"]:
            print(f"note: {note}", file=sys.stderr)
        files = (str(Path(args.out, file)) for file in (f"{result['probe']}.json", *result["figures"]))
        print(f"wrote {', '.join(files)}", file=sys.stderr)
    return 0


def _table(result: dict[str, Any]) -> str:
    layers = result["layers"]
    lines = [f"{result['probe']}, layers {layers[0]}..{layers[-1]}"]
    for measure, conditions in result["summary"].items():
        lines += [f"  {measure}", *(f"    {name:<15}{_estimate(each)}" for name, each in conditions.items())]
    return "\n".join(lines)


def _estimate(each: dict[str, Any]) -> str:
    if not each["n"]:
        return " no data"
    low, high = ("?" if end is None else f"{end:.3f}" for end in each["interval"])
    p = f"  p = {each['p']:.2g}" if "p" in each else ""
    return f"{each['value']: .3f}  [{low}, {high}]  n = {each['n']}{p}"
