"""`flexemble export`"""

import argparse
import sys

from .serve import MODEL_HELP


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument(
        "--format",
        required=True,
        choices=["onnx", "xgboost"],
        help="onnx is any model, from raw columns; xgboost is one booster, for stock XGBoost.",
    )
    parser.add_argument(
        "-o", "--output", required=True, metavar="FILE", help="For xgboost, ends in .json or .ubj."
    )


def run(arguments: argparse.Namespace) -> None:
    from ..exporting import export

    for note in export(arguments.model, arguments.output, arguments.format):
        print(note, file=sys.stderr)
    print(f"Wrote {arguments.output}, which agrees with the model.", file=sys.stderr)
