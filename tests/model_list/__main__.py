"""./dev models: exports the listed models, and measures them against ONNX Runtime."""

import argparse
import os
import shutil
import sys
from pathlib import Path

from model_list import page
from model_list.cache import onnx_file
from model_list.catalogue import MODELS, SIZES

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TENON_BUILD_DIR", ROOT / "build"))


def export(arguments: argparse.Namespace) -> int:
    if not arguments.file.parent.is_dir():
        sys.exit(f"there is no folder {arguments.file.parent}")
    shutil.copyfile(onnx_file(arguments.model, arguments.size), arguments.file)
    return 0


def measure(arguments: argparse.Namespace) -> int:
    results = page.Results(BUILD / f"model-list-{arguments.size}.json", arguments.size)
    names = arguments.models
    columns = [
        column
        for column in page.COLUMNS
        if column.target in arguments.targets and column.precision in arguments.precisions
    ]
    if not columns:
        sys.exit("the list has no column for those targets at those precisions")

    def passes(name: str, column: page.Column) -> bool:
        return page.is_acceptable(column, results.get(name, column))

    for name in names:
        if wanted := [each for each in columns if not (arguments.resume and passes(name, each))]:
            page.measure(name, wanted, results)
    print(page.error_table(names, columns, results))

    if arguments.size == "full":
        if missing := results.missing():
            print(
                f"docs/model-list.md is unchanged: {missing} figures are missing", file=sys.stderr
            )
        else:
            (ROOT / "docs/model-list.md").write_text(page.page(results), encoding="utf-8")
            print("wrote docs/model-list.md", file=sys.stderr)
    return 0 if all(passes(name, column) for name in names for column in columns) else 1


def parser() -> argparse.ArgumentParser:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--size", choices=SIZES, default="full")
    top = argparse.ArgumentParser("./dev models", description=__doc__)
    commands = top.add_subparsers(required=True)

    exporting = commands.add_parser("export", parents=[common], help="write one model as ONNX")
    exporting.add_argument("model", choices=MODELS)
    exporting.add_argument("file", type=Path)
    exporting.set_defaults(command=export)

    measuring = commands.add_parser("measure", parents=[common], help="write docs/model-list.md")
    subsets = {"models": MODELS, "targets": page.TARGETS, "precisions": page.PRECISIONS}
    for option, choices in subsets.items():
        measuring.add_argument(f"--{option}", nargs="+", choices=choices, default=list(choices))
    measuring.add_argument("--resume", action="store_true", help="keep what has already passed")
    measuring.set_defaults(command=measure)
    return top


if __name__ == "__main__":
    parsed = parser().parse_args(sys.argv[1:] or ["measure"])
    sys.exit(parsed.command(parsed))
