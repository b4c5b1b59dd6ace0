"""Explanations, drift flags and the exported file, on a default ensemble of each table.

    python benchmarks/after_training.py DATA... --run flexemble --node FOLDER
    PEERS/bin/python benchmarks/after_training.py DATA... --run shap
    python benchmarks/after_training.py                                  # the report

FOLDER is one in which `npm install onnxruntime-web` has been run.
"""

import json
import os
import subprocess
import warnings
from functools import partial
from math import comb
from pathlib import Path

import numpy as np
from contenders import CONTENDERS
from datasets import load
from harness import Results, markdown, parser_for, scratch_store, timed

TABLES = ["california_housing", "diamonds", "wine_white"]
BUDGET = 10
EXPLAINED_ROWS = 10
SMALL_FILE_ROWS, SMALL_FILES = 200, 100
LARGE_FILE_ROWS, LARGE_FILES = 200_000, 1


def exact_contributions(model, row):
    """Shapley's formula over every subset of the columns, against the model's own background."""
    names, background = model.explainer.columns, model.explainer.background
    count = len(names)
    subsets = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(bool)
    is_own = subsets[:, [names.index(name) for name in model.schema.input_columns]]
    mixed = np.where(is_own[:, None], row, background).reshape(-1, len(row))
    values = model.outputs(mixed)[:, -1].reshape(len(subsets), -1).mean(axis=1)
    contributions = np.zeros(count)
    for number, subset in enumerate(subsets):
        for column in np.flatnonzero(~subset):
            gain = values[number + 2**column] - values[number]
            contributions[column] += gain / (count * comb(count - 1, subset.sum()))
    return contributions


def explanations(model, rows):
    rows = rows[:EXPLAINED_ROWS]
    exact = np.array([exact_contributions(model, row) for row in model.inputs(rows)])
    error = np.abs(model.explain(rows).to_numpy()[:, 1:] - exact).mean() / np.abs(exact).mean()
    seconds = [timed(model.explain, rows[at : at + 1])[1] for at in range(len(rows))]
    return {"shapley_error": error, "explain_seconds": float(np.median(seconds))}


def drift(model, rows):
    """Files are drawn from the held-out rows: the small without replacement, the large with it."""
    from flexemble import evaluate

    def is_flagged(file):
        evaluation = evaluate(model, file)
        return bool(evaluation.drifted or evaluation.prediction_drift)

    rng = np.random.default_rng(0)
    small = [rows.sample(SMALL_FILE_ROWS, random_state=rng) for _ in range(SMALL_FILES)]
    large = [
        rows.sample(LARGE_FILE_ROWS, replace=True, random_state=rng) for _ in range(LARGE_FILES)
    ]
    row = {
        "alarms_small": np.mean([*map(is_flagged, small)]),
        "alarms_large": np.mean([*map(is_flagged, large)]),
    }
    numbers, levels = rows.select_dtypes("number"), rows.select_dtypes(exclude="number")
    faults = {
        "unit": (list(numbers), lambda cells: cells * 1.8 + 32),
        "renamed": (list(levels), lambda cells: cells.replace(cells.mode()[0], "renamed")),
        "emptied": (list(rows), lambda cells: None),
    }
    for fault, (columns, change) in faults.items():
        found = []
        for file, name in zip(small, columns * 3, strict=False):
            found.append(
                evaluate(model, file.assign(**{name: change(file[name])})).drifted[:1] == [name]
            )
        if found:
            row |= {f"{fault}_first": sum(found), f"{fault}_tries": len(found)}
    return row


def export_error(model, rows, spread, node_folder):
    from flexemble import export

    export(model, "model.onnx")
    Path("rows.json").write_text(rows.to_json(orient="records", double_precision=15))
    command = ["node", Path(__file__).with_name("run_onnx.js"), "model.onnx", "rows.json"]
    variables = os.environ | {"NODE_PATH": f"{node_folder}/node_modules"}
    theirs = json.loads(subprocess.check_output(command, env=variables))
    return float(np.abs(theirs - model.predict(rows)).max() / spread)


def ours(table, node_folder):
    train, test = table.split(0)
    model = CONTENDERS["flexemble"]()(table, train, BUDGET, 0)[2].model
    rows = test.drop(columns=table.target)
    error = export_error(model, rows, train[table.target].std(), node_folder)
    return {**explanations(model, rows), **drift(model, rows), "export_error": error}


def shap_over_autogluon(table, node_folder):
    """Its permutation explainer with its defaults: 100 background rows and 500 evaluations."""
    import pandas as pd
    import shap

    train, test = table.split(0)
    predict = CONTENDERS["autogluon"]()(table, train, 2 * BUDGET, 0)[0]
    rows = table.frame.drop(columns=table.target)
    levels = {name: pd.unique(rows[name]) for name in rows.select_dtypes(exclude="number")}

    def as_numbers(frame):
        codes = {name: pd.Index(own).get_indexer(frame[name]) for name, own in levels.items()}
        return frame[rows.columns].assign(**codes).to_numpy(float)

    def of_numbers(matrix):
        frame = pd.DataFrame(matrix, columns=rows.columns)
        named = {name: own[frame[name].round().astype(int)] for name, own in levels.items()}
        return predict(frame.assign(**named)).to_numpy()

    explainer = shap.PermutationExplainer(of_numbers, as_numbers(train))
    seconds = [timed(explainer, as_numbers(test[at : at + 1]))[1] for at in range(3)]
    return {"explain_seconds": min(seconds)}  # The first call compiles its loops.


def main():
    parser = parser_for(__file__, __doc__)
    contenders = {"flexemble": ours, "shap": shap_over_autogluon}
    parser.add_argument("--run", choices=contenders)
    parser.add_argument("--node", type=os.path.abspath)
    parser.add_argument("--tables", nargs="+", default=TABLES)
    arguments = parser.parse_args()
    results = Results(arguments.results)
    warnings.simplefilter("ignore")
    for name in arguments.tables if arguments.run else ():
        with scratch_store():
            run = partial(contenders[arguments.run], load(arguments.data, name), arguments.node)
            results.measure(run, contender=arguments.run, table=name)
    print(markdown(results.frame.set_index("table")))


if __name__ == "__main__":
    main()
