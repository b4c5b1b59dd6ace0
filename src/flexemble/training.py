"""From a table to a registered model: the one place that wires the steps together."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from tempfile import gettempdir
from typing import TYPE_CHECKING, Any

import numpy as np

from .errors import UserError
from .methods.refit import Design
from .options import Options
from .options.config import override, read_config
from .options.sections import taking_options
from .problem.loading import load_for_metric
from .problem.objective import check_targets
from .reporting.findings import Findings
from .reporting.report import render_report
from .reporting.result import Result, lookalike_notes, out_of_fold
from .search import costs
from .search.budget import importance_seconds
from .selection.records import Outcome
from .tables import TrainingTable, load_test_table, summarise
from .tables.streams import unpacked_name
from .tracking import keys, layout, resuming
from .tracking.disk import writing_to
from .tracking.environment import mlflow_defaults
from .tracking.evidence import Terms, save_evidence
from .tracking.known_rows import KnownRows, digest_rows
from .tracking.labels import Labels, given_labels, save_labels
from .tracking.pairing import MOST_ROWS, Challenger
from .tracking.promotion import judge
from .tracking.signals import undisturbed
from .tracking.workfolder import WorkFolder, prepare_work_root
from .tuner import Tuner

if TYPE_CHECKING:
    from .tracking.registry import Registration
    from .tracking.runs import MlflowClient, Run

__all__ = ["Result", "train"]


@taking_options
def train(data: Any, target: str | None = None, **options: Any) -> Result:
    """Tune models on a table, log them to MLflow, and register the best.

    `data` is a file's path, or a pandas or Polars frame. The keywords are the flags of
    `flexemble train`, and `config` is a YAML file of them. Raises UserError for a mistake.
    """
    if np.ndim(target) > 0:  # type: ignore[arg-type]
        raise UserError(
            "`target` is the name of a column in the table, not its values. With X and y apart, "
            'call train(X.assign(y=y), "y"), or fit a WeightedEnsembleRegressor or -Classifier.'
        )
    config = read_config(options.pop("config", None))
    result = run_training(data, override(config, {"target": target, **options}))
    print(result, file=sys.stderr)
    return result


def run_training(
    data: Any, keywords: dict[str, Any], adopt_run: bool = False, spent: float = 0.0
) -> Result:
    """`train`, less the closing print-out.

    `adopt_run` fills the run that `mlflow run` made, and `spent` seconds of the budget are gone.
    """
    with mlflow_defaults():
        options, design, notes = _settle_options(keywords)
    with mlflow_defaults(), Tuner(options, design=design) as tuner:
        searched = resuming.searched_data(options.resume) if options.resume else None
        table = tuner.settle_time(load_for_metric(data, options, options.metric, searched))
        table.notes += notes
        tuner.check(table)
        test = None if options.test is None else load_test_table(options.test, table)
        if test is not None:
            check_targets(test, tuner.metric_for(table))
        if options.resume:
            resuming.check_same_data(options.resume, table.fingerprint)
        prepare_work_root()
        options = options.model_copy(update={"name": options.name or _default_name(table)})
        training = _Training(
            options=options,
            tuner=tuner,
            spent=spent,
            table=table,
            test=test,
            digests=digest_rows(table.features),
            labels=given_labels(data, table.schema),
            notes=list(table.notes),
            index=data.index if hasattr(data, "iloc") else None,
        )
        return training.run(adopt_run)


def _settle_options(keywords: dict[str, Any]) -> tuple[Options, Design | None, list[str]]:
    """With those of a run that is resumed or a model that is refitted, and notes on that."""
    options = resuming.resumed_options(keywords) if keywords.get("resume") else None
    reference = options.refit if options else keywords.get("refit")
    if reference is None:
        return options or Options.parse(**keywords), None, []
    from .tracking.refitting import find_origin

    origin = find_origin(str(reference))
    notes = [f"Fitting the {len(origin.members)} member(s) of {origin.reference} again."]
    if keywords.get("time_budget") or keywords.get("trials"):
        notes.append("A refit does not search, so it takes what it needs and not the given budget.")
    design = Design(origin.candidate, origin.members, origin.blend)
    return options or origin.options(keywords), design, notes


@dataclass
class _Training:
    """The steps that follow once the input is known to be good.

    They import mlflow only now: the workers start meanwhile, and bad input is refused sooner.
    """

    options: Options
    tuner: Tuner
    spent: float
    table: TrainingTable
    test: TrainingTable | None
    digests: np.ndarray
    labels: Labels
    notes: list[str]
    index: Any  # Of the user's frame, if it has one.

    @property
    def name(self) -> str:
        return str(self.options.name)

    def run(self, adopt: bool) -> Result:
        from .tracking import runs
        from .tracking.publishing import publish
        from .tracking.store import connect, server_address

        with connect(create=True) as client:
            run = self._open(client, adopt)
            work = WorkFolder(run.info.run_id)
            with work.held(), _kept_on_failure(work), runs.closing(client, work.run_id):
                with undisturbed(deliver=True):
                    reserve = self._begin(client, run, work)
                outcome = self._search(client, run, work, reserve)
                with undisturbed(deliver=False):  # Finishing is what a Ctrl-C asks for.
                    with work.new_results() as draft:
                        findings, challenger = self._save(draft, outcome)
                    report = (work.artifacts / keys.REPORT).read_text(encoding="utf-8")
                    winner = publish(client, work)
                    unmet_rule = outcome.best.unmet_rule
                    registration = (
                        None if unmet_rule else self._register(client, winner, challenger)
                    )
            if not self.options.refit:
                work.keep_search()
            work.remove()

        if unmet_rule:
            raise UserError(
                f"{unmet_rule} The model is logged, but not registered. To register it under "
                f"another rule: flexemble register {work.run_id} --min-precision P"
            )
        best = outcome.best
        return Result(
            model=best.model,
            leaderboard=findings.leaderboard,
            out_of_fold=out_of_fold(outcome, self.table, self.index),
            candidate=best.name,
            winning_rule=outcome.winning_rule,
            metric=outcome.metric.name,
            score=float(best.score),
            standard_error=float(best.standard_error),
            baseline=outcome.baseline,
            baseline_score=float(outcome.baseline_score),
            test_score=findings.test_scores.get(best.name),
            trials=len(outcome.trials),
            seconds=self.spent + self.tuner.elapsed,
            interrupted=outcome.interrupted,
            run_id=work.run_id,
            name=self.name,
            version=registration.version if registration else None,
            promoted=bool(registration and registration.promoted),
            reason=registration.reason if registration else "It was not registered.",
            link=runs.comparison_link(run),
            report=report,
            report_link=runs.artifact_link(run, keys.REPORT),
            needs_ui=server_address() is None,
            notes=tuple(self.notes),
        )

    def _open(self, client: MlflowClient, adopt: bool) -> Run:
        from .tracking import readiness, runs

        if self.options.registers:
            with undisturbed(deliver=True):
                readiness.check_registry(client, self.name)
        runs.mark_killed_runs(client)
        # A finished run stays as it is, since a registered version may rest on it.
        if self.options.resume and not resuming.earlier_work(self.options.resume).is_finished:
            return runs.find_run(client, self.options.resume)
        return runs.open_run(client, self.name, "training", self.options.experiment, adopt)

    def _begin(self, client: MlflowClient, run: Run, work: WorkFolder) -> float:
        """Log and say what is about to be done. Returns the seconds to keep for afterwards."""
        from .tracking import readiness, runs

        options, table = self.options, self.table
        readiness.check_artifact_store(client, work.run_id, options)
        if options.resume == work.run_id:
            client.update_run(work.run_id, "RUNNING")
        elif options.resume:
            work.copy_search(resuming.earlier_work(options.resume))
            client.set_tag(work.run_id, keys.CONTINUES, options.resume)
        resuming.remember(work, options, table.fingerprint)
        runs.log_batch(client, run, layout.opening_batch(options, table))
        runs.log_tables(client, work.run_id, training=table, testing=self.test)
        reserve = self.spent + self._reserve(client)
        metric = self.tuner.metric_for(table).name
        print(f"{summarise(table)}\nRun {work.run_id}, scored by {metric}.", file=sys.stderr)
        if self.test is not None:
            self._note(*(f"Test table: {note}" for note in self.test.notes))
        return reserve

    def _search(self, client: MlflowClient, run: Run, work: WorkFolder, reserve: float) -> Outcome:
        from .tracking.trial_log import live_trial_log

        # The search writes its journal, and in the temporary folder the rows for its workers.
        with live_trial_log(client, run) as log_trial, writing_to(work.path, gettempdir()):
            return self.tuner.fit(
                self.table, journal=work.journal, on_trial=log_trial, reserve=reserve
            )

    def _reserve(self, client: MlflowClient) -> float:
        from .tracking.store import server_address
        from .tracking.versions import champion_tags

        options = self.options
        tested = 0 if self.test is None else len(self.test.y)
        columns = len(self.table.schema.columns)
        seconds = costs.logging_seconds(columns, tested, is_remote=server_address() is not None)
        seconds += 2 * importance_seconds(options.seconds or 0)  # The effects take as long.
        if options.registers and options.promote and (tags := champion_tags(client, self.name)):
            rows = len(self.table.y)
            if tested:  # Both models predict the test rows.
                predicted = 2 * min(tested, MOST_ROWS)
            else:  # The champion predicts the held-out rows that are new to it.
                predicted = (
                    0 if tags.get(keys.DATA) == self.table.fingerprint else min(rows, MOST_ROWS)
                )
            latency = float(tags.get(keys.LATENCY_MS, 0))
            seconds += costs.promotion_seconds(rows + tested, predicted, latency)
        return seconds

    def _save(self, work: WorkFolder, outcome: Outcome) -> tuple[Findings, Challenger]:
        """Put all that is to be logged on disk first, where no outage can lose it."""
        options, table, best = self.options, self.table, outcome.best
        layout.save_candidates(work.artifacts / keys.CANDIDATES, outcome)
        save_labels(work.artifacts / keys.CANDIDATES, self.labels)
        terms = Terms.of(options, table, outcome)
        held_out = {candidate.name: candidate.held_out for candidate in outcome.candidates}
        known = KnownRows.of(self.digests, table.times, outcome.scored_rows, held_out)
        save_evidence(work.artifacts / keys.EVIDENCE, terms, known)

        findings = Findings.of(outcome, table, self.test)
        self._note(*outcome.notes)
        report = render_report(self.name, table, outcome, findings)
        (work.artifacts / keys.REPORT).write_text(report, encoding="utf-8")
        (work.artifacts / "schema.json").write_text(json.dumps(table.schema.to_dict(), indent=1))
        tables = {"leaderboard": findings.leaderboard, "importance": findings.importance}
        layout.save_results(
            work, options, table, outcome, findings.test_scores, tables, findings.progress
        )
        return findings, Challenger(
            best.model,
            terms,
            table,
            self.digests,
            outcome.scored_rows,
            best.held_out,
            outcome.metric,
        )

    def _register(
        self, client: MlflowClient, winner: Run, challenger: Challenger
    ) -> Registration | None:
        from .tracking.registry import register

        if not self.options.registers:
            return None
        against = partial(judge, challenger=challenger, test=self.test)
        registration = register(
            client,
            self.name,
            challenger.model,
            self.labels,
            winner,
            judge=against if self.options.promote else None,
        )
        self._note(*lookalike_notes(self.name, registration.lookalikes))
        return registration

    def _note(self, *notes: str) -> None:
        for note in notes:
            if note not in self.notes:
                self.notes.append(note)
                print(note, file=sys.stderr)


@contextmanager
def _kept_on_failure(work: WorkFolder) -> Iterator[None]:
    """Tell the user what a failed run has left, and how to go on."""
    try:
        yield
    except BaseException:
        if work.results.is_file():
            print(
                f"The trained model is safe in {work.artifacts / keys.CANDIDATES}.\n"
                f"To log and register it: flexemble register {work.run_id}",
                file=sys.stderr,
            )
        elif work.journal.exists():
            print(f"To go on: flexemble train DATA --resume {work.run_id}", file=sys.stderr)
        elif not work.start.is_file():
            work.remove()  # It never began.
        raise


def _default_name(table: TrainingTable) -> str:
    """The file's stem, or for a frame the target's name, in the letters a name may have."""
    name = unpacked_name(PurePath(table.source)).stem if table.source else table.target.name
    return re.sub(r"[^\w.-]+", "-", name).strip(".-")[:200] or "model"
