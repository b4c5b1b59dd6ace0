"""`flexemble scrub`."""

import argparse

from ..errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none: it covers the whole store."""


def run(arguments: argparse.Namespace) -> None:
    from ..tracking.scrubbing import scrub

    report = scrub()
    print(f"Rewrote the evidence of {len(report.rewritten):,} run(s).")
    if report.failures:
        advice = "These may still reveal their targets. Delete their evidence folders by hand:"
        raise UserError("\n".join([advice, *report.failures]))
