"""`flexemble serve`"""

import argparse

MODEL_HELP = "NAME (its champion), NAME@alias, NAME/3, an MLflow model URI or a saved folder."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=f"{MODEL_HELP} An alias is followed.")
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="The address to listen on. Any but loopback needs FLEXEMBLE_TOKEN or --no-auth.",
    )
    parser.add_argument("--port", type=int, default=3000, help="Default: 3000.")
    parser.add_argument("--workers", type=int, metavar="N", help="Processes. Default: 1.")
    parser.add_argument(
        "--no-auth", action="store_true", help="Answer other machines without a token."
    )


def run(arguments: argparse.Namespace) -> None:
    from ..serving.launch import serve

    serve(arguments.model, arguments.host, arguments.port, arguments.workers, arguments.no_auth)
