"""`scaffoldc rescore`: scores a run folder afresh and writes its report."""

import argparse

from scaffoldlang.api.rescore import rescore
from scaffoldlang.cli.data_options import add_grading_options, add_lone_judge_options, load_judge
from scaffoldlang.cli.experiment import add_pictures_option, print_results
from scaffoldlang.cli.options import add_json_option


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the folder of a run or a search, finished or not")
    add_lone_judge_options(parser)
    add_pictures_option(parser)
    add_json_option(parser)
    add_grading_options(parser)


def run(args: argparse.Namespace) -> int:
    results = rescore(
        args.folder,
        judge=load_judge(args),
        cache=args.cache,
        pictures=args.pictures,
        synonyms=args.synonyms,
        bem=args.bem,
    )
    return print_results(results, args.json)
