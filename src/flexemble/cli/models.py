"""`flexemble models`."""

import argparse
import json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", help="List this model's versions.")
    parser.add_argument("--json", action="store_true", help="Print the list as JSON.")


def run(arguments: argparse.Namespace) -> None:
    from ..reporting.text import aligned, figure
    from ..tracking.listing import list_versions

    versions = list_versions(arguments.name)
    if arguments.json:
        print(json.dumps(versions, indent=2))
        return
    if not versions:
        print("Nothing is registered yet. `flexemble train` registers a model.")
        return
    rows = [["name", "version", "aliases", "candidate", "score", "data", "created (UTC)", "run"]]
    for version in versions:
        score = version["score"]
        rows.append(
            [
                version["name"],
                str(version["version"]),
                ", ".join(version["aliases"]) + " (held)" * version["held"],
                version["candidate"] or "",
                "" if score is None else f"{version['metric']} {figure(score)}",
                (version["data"] or "")[:8],
                version["created"][:16].replace("T", " "),
                version["run_id"] or "",
            ]
        )
    print(aligned(rows))
    if arguments.name:
        if len({version["data"] for version in versions}) > 1:
            print("\nScores are comparable only where the data is the same.")
        if reason := versions[-1]["reason"]:
            print(f"\nVersion {versions[-1]['version']}: {reason}")
