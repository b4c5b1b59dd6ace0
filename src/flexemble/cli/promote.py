"""`flexemble promote`."""

import argparse
import shlex


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="The registered model.")
    parser.add_argument("version", metavar="VERSION", help="The version to make the champion.")
    parser.add_argument(
        "--release",
        action="store_true",
        help="Let training replace this champion, even though this is a rollback.",
    )


def run(arguments: argparse.Namespace) -> None:
    from ..tracking.registry import promote

    before, version, held = promote(arguments.name, arguments.version, arguments.release)
    replaced = f", in place of version {before}" if before not in (None, version) else ""
    print(f"Version {version} is the champion of {arguments.name}{replaced}.")
    if held:
        print(
            "This is a rollback, so training will not replace it. To allow that again: "
            f"flexemble promote {shlex.quote(arguments.name)} {version} --release"
        )
