"""`flexemble build`"""

import argparse
import sys
from contextlib import redirect_stdout

from .serve import MODEL_HELP


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("--name", help="The bento's name. Default: the model's, in lower case.")


def run(arguments: argparse.Namespace) -> None:
    from ..serving.bento import build

    # Only the tag goes to standard output, for scripts.
    with redirect_stdout(sys.stderr):
        bento = build(arguments.model, arguments.name)
        print(f"Built in {bento.path}")
        print(f"  Serve it:       bentoml serve {bento.tag}")
        print(f"  Make an image:  bentoml containerize {bento.tag}")
    print(bento.tag)
