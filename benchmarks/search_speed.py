"""How soon flexemble's booster search reaches the loss that Optuna ends with, at 100 splits.

    python benchmarks/search_speed.py DATA

Optuna tunes XGBoost for PEER_SECONDS. flexemble is given ever longer budgets, which include
starting its workers, until its booster is as good on the same held-out rows.
"""

from functools import partial

from boosters import PEERS_SHARE, ours, with_optuna, with_seconds
from datasets import load
from harness import Results, markdown, parser_for

SPLITS = 100
PEER_SECONDS = 20
BUDGETS = (0.5, 1, 2, 4, 8, 16)


def main():
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--tables", nargs="+", default=["concrete", "telco_churn", "wine_white"])
    arguments = parser.parse_args()
    results = Results(arguments.results)
    for table in (load(arguments.data, name) for name in arguments.tables):

        def measure(contender, run, size, budget, table=table):
            search = partial(run, table, "splits", size, 0, seconds=budget)
            key = {"contender": contender, "table": table.name, "budget": budget}
            return results.measure(partial(with_seconds, search), **key)["loss"]

        final = measure("optuna", with_optuna, SPLITS // PEERS_SHARE["splits"], PEER_SECONDS)
        for budget in BUDGETS:
            if measure("flexemble", ours, SPLITS, budget) <= final:
                break
    print(markdown(results.frame.set_index("table")))


if __name__ == "__main__":
    main()
