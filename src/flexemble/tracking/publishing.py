"""From a work folder to MLflow, and from a logged candidate to the registry."""

from tempfile import TemporaryDirectory
from typing import Any

import yaml
from mlflow import MlflowClient
from mlflow.entities import Run

from ..errors import UserError
from ..methods.descriptions import describe_candidate
from ..options import TrackingOptions
from ..problem.metrics import metric_named
from ..runtime.model import Model
from . import artifacts, keys, wording
from .evidence import rewrite_format_1
from .labels import load_labels
from .layout import RunBatch
from .pairing import Champion
from .promotion import Verdict
from .registry import Registration, register
from .rules import with_rule
from .runs import artifact_link, closing, comparison_link, find_run, log_batch
from .store import connect
from .workfolder import WorkFolder, read_document

_LONGEST_NOTE = 5000  # Some stores take no longer tag.


def publish(client: MlflowClient, work: WorkFolder) -> Run:
    """Log a complete work folder, and return the winner's run. After a failure, call it again."""
    results = read_document(work.results)
    run = client.get_run(work.run_id)
    rewrite_format_1(work.artifacts / keys.EVIDENCE)  # An earlier release may have left the folder.
    artifacts.upload(client, work.run_id, work.artifacts)

    # An earlier attempt's children may be half-written, or from before the search was resumed.
    for stale in _children(client, run):
        client.delete_run(stale.info.run_id)
    parent = RunBatch(**results["parent"])
    metric = parent.tags[keys.METRIC]
    known = metric_named(metric)
    higher_is_better = (
        known.higher_is_better if known else parent.tags[keys.HIGHER_IS_BETTER] == "true"
    )
    # The UI lists the newest first, so the winner is made last.
    for rank, (name, fields) in reversed(list(enumerate(results["children"].items(), 1))):
        batch = RunBatch(**fields)
        _add_charts(batch, higher_is_better, batch.values.get(keys.GAP))
        batch.measure(keys.RANK, [(0, rank)])
        within_limits = batch.params.get("within_limits") != "False"
        title = wording.run_name(name, rank, within_limits, batch.values.get(keys.GAP))
        tags = {
            **batch.tags,
            keys.PARENT: work.run_id,
            keys.NOTE: describe_candidate(name),
            keys.COLOUR: wording.run_colour(rank, within_limits),
        }
        child = client.create_run(run.info.experiment_id, tags=tags, run_name=title)
        with closing(client, child.info.run_id):
            log_batch(client, child, RunBatch(batch.params, metrics=batch.metrics))
            artifacts.upload(client, child.info.run_id, work.child_artifacts / name)

    if keys.TRIAL_SCORE in run.data.metrics:
        sent = {point.step for point in client.get_metric_history(work.run_id, keys.TRIAL_SCORE)}
        parent.metrics = [m for m in parent.metrics if m[0] != keys.TRIAL_SCORE or m[2] not in sent]
    _add_charts(parent, higher_is_better, gap=0.0)
    rule = parent.tags.get(keys.WINNING_RULE, "")  # Results of format 1 have none.
    summary = (
        f"**{parent.tags[keys.CANDIDATE]}** won, with {wording.score_text(metric, parent.values)} "
        f"({wording.direction(higher_is_better)}). {rule} "
        f"[Read the report]({artifact_link(run, keys.REPORT, site='')}) or "
        f"[compare the candidates]({comparison_link(run, site='')})."
    )
    warnings = map(wording.as_markdown, results.get("warnings", []))
    parent.tags[keys.NOTE] = "\n\n".join([summary, *warnings])[:_LONGEST_NOTE]
    log_batch(client, run, parent)
    if keys.ERROR in run.data.tags:
        client.delete_tag(work.run_id, keys.ERROR)
    return client.get_run(child.info.run_id)


def _add_charts(batch: RunBatch, higher_is_better: bool, gap: float | None) -> None:
    """Repeat the score and the gap under the keys that the UI charts first."""
    score_key, gap_key = wording.chart_keys(batch.tags[keys.METRIC], higher_is_better)
    batch.measure(score_key, [(0, batch.values.get("score"))])
    batch.measure(gap_key, [(0, gap)])


def register_run(
    run_id: str, name: str | None = None, promote: bool = True, rule: dict[str, Any] | None = None
) -> Registration:
    """Register a candidate's run, or a training run's winner, even if only the disk has it.

    A decision `rule` gives it another threshold.
    """
    name = TrackingOptions.parse(name=name).name
    with connect() as client:
        run = find_run(client, run_id)
        work = WorkFolder(run.info.run_id)
        if work.results.is_file():
            with work.held(), closing(client, run_id):
                promote &= read_document(work.results)["promote"]
                publish(client, work)
            work.remove()
            run = client.get_run(run_id)
        child = _candidate_run(client, run)
        parent = client.get_run(child.data.tags[keys.PARENT])
        with TemporaryDirectory() as folder:
            saved = artifacts.download(client, parent.info.run_id, keys.CANDIDATES, folder)
            candidate = child.data.tags[keys.CANDIDATE]
            model = Model.load(saved, f"{candidate}.json")
            if rule:
                options = stored_options(client, parent.info.run_id)
                model = with_rule(model, saved, candidate, rule, "positive" in options)
            labels = load_labels(saved)
        judge = _without_table if promote else None
        return register(client, name or parent.data.tags[keys.NAME], model, labels, child, judge)


def _without_table(champion: Champion) -> Verdict:
    return Verdict(False, "Comparing it with the champion needs the table, which is not stored.")


def _candidate_run(client: MlflowClient, run: Run) -> Run:
    tags = run.data.tags
    if tags.get(keys.ROLE) == "candidate":
        return run
    if winner := candidate_runs(client, run).get(tags.get(keys.CANDIDATE, "")):
        return winner
    if tags.get(keys.ROLE) == "training":
        raise UserError(
            f"Run {run.info.run_id} has no model, since its search did not finish. "
            f"Go on with `flexemble train DATA --resume {run.info.run_id}`."
        )
    raise UserError(f"Run {run.info.run_id} is not a flexemble training run, or its candidate.")


def candidate_runs(client: MlflowClient, run: Run) -> dict[str, Run]:
    return {child.data.tags[keys.CANDIDATE]: child for child in _children(client, run)}


def _children(client: MlflowClient, run: Run) -> list[Run]:
    wanted = f"tags.`{keys.PARENT}` = '{run.info.run_id}' and tags.`{keys.ROLE}` = 'candidate'"
    return client.search_runs([run.info.experiment_id], wanted)


def stored_options(client: MlflowClient, run_id: str) -> dict[str, Any]:
    """Those of a training run that were not the defaults."""
    with TemporaryDirectory() as folder:
        return yaml.safe_load(
            artifacts.download(client, run_id, "options.yaml", folder).read_bytes()
        )
