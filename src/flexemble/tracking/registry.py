"""Adding versions to the registry, and moving the champion alias."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from mlflow import MlflowClient
from mlflow.entities import LoggedModelOutput, Metric, Run
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException
from mlflow.models import Model as MlflowModel

from ..errors import UserError
from ..runtime.model import Model
from . import artifacts, keys, wording
from .disk import DiskFullError, writing_to
from .evidence import load_evidence
from .keys import CHALLENGER, CHAMPION
from .labels import Labels
from .pairing import Champion
from .promotion import Verdict
from .pyfunc import save_pyfunc
from .references import load
from .store import connect, tolerating, without_secrets
from .versions import ABSENT, find_model, find_version, training_run_id

Judge = Callable[[Champion], Verdict]
_PENDING = "pending"
_PROMOTED = "promoted when registered"
_NOT_PROMOTED = "not promoted when registered"
# Release 0.1 named the decision after an alias, which is untrue once the alias moves.
_FORMER_DECISIONS = {CHAMPION: _PROMOTED, CHALLENGER: _NOT_PROMOTED}
_MODEL_METRICS = ("score", "standard_error", "test_score", "size_bytes", "latency_ms")
_PATIENCE_SECONDS = 60  # A version undecided for longer belongs to a process that died.


@dataclass(frozen=True)
class Registration:
    name: str
    version: int
    promoted: bool
    reason: str
    lookalikes: tuple[str, ...]  # Where the name is new: models of the same columns and target.
    model: Model


def register(
    client: MlflowClient, name: str, model: Model, labels: Labels, child: Run, judge: Judge | None
) -> Registration:
    """Add a candidate as a new version. Without a judge, it is never promoted."""
    training_id = child.data.tags[keys.PARENT]
    is_winner = child.data.tags.get(keys.WINNER) == "true"
    # The UI shows a version with its run's metrics, and a training run has its winner's.
    source = client.get_run(training_id) if is_winner else child
    # The files go first, so that a failure leaves no version without them.
    model_id = _upload(client, model, labels, child, source)
    lookalikes = _create_model(client, name, model)
    tags = {key: child.data.tags[key] for key in (keys.CANDIDATE, keys.METRIC, keys.DATA)}
    tags |= {keys.SCORE: repr(child.data.metrics["score"]), keys.DECISION: _PENDING}
    tags[keys.LATENCY_MS] = repr(child.data.metrics.get("latency_ms", 0))
    tags[keys.TRAINING_RUN] = training_id
    version = client.create_model_version(
        name, f"models:/{model_id}", source.info.run_id, tags=tags, model_id=model_id
    )
    verdict = Verdict(False, "The comparison with the champion did not finish.")
    try:
        verdict = _decide(client, version, judge)
    finally:
        decision = _PROMOTED if verdict.promoted else _NOT_PROMOTED
        client.set_model_version_tag(name, version.version, keys.REASON, verdict.reason)
        client.set_model_version_tag(name, version.version, keys.DECISION, decision)
    score = wording.score_text(tags[keys.METRIC], child.data.metrics)
    description = wording.version_description(
        tags[keys.CANDIDATE], score, is_winner, decision, verdict.reason
    )
    client.update_model_version(name, version.version, description)
    summary = f"{name}/{version.version}, {decision}. {verdict.reason}"
    client.set_tag(child.info.run_id, keys.REGISTERED, summary)
    return Registration(
        name, int(version.version), verdict.promoted, verdict.reason, lookalikes, model
    )


def promote(name: str, version: str, release: bool = False) -> tuple[int | None, int, bool]:
    """Move the champion by hand. Returns the old and new versions, and whether it is now held."""
    number = int(find_version(name, version=version).version)
    with connect() as client:
        model = client.get_registered_model(name)
        before = _champion_of(model)
        latest = number if release else max(number, before or 0, _latest_champion(model))
        _set_champion(client, model, number, latest)
    return before, number, number < latest


def is_held(model: RegisteredModel) -> bool:
    """Whether someone has rolled the champion back or removed it, with this tool or another."""
    return (_champion_of(model) or 0) < _latest_champion(model)


def _decide(client: MlflowClient, version: ModelVersion, judge: Judge | None) -> Verdict:
    name, number = version.name, int(version.version)
    verdict = Verdict(False, "Promotion was switched off.")
    if judge:
        _await_turn(client, version)
        model, judged = client.get_registered_model(name), None
        # Judge again if someone moved the alias meanwhile.
        while judged != (standing := (_champion_of(model), is_held(model))):
            verdict, judged = _challenge(client, model, judge), standing
            model = client.get_registered_model(name)
        if verdict.promoted:
            _set_champion(client, model, number, latest=number)
            return verdict
    _reword_decisions(client, client.get_registered_model(name))
    client.set_registered_model_alias(name, CHALLENGER, str(number))
    return verdict


def _await_turn(client: MlflowClient, version: ModelVersion) -> None:
    """Let earlier versions be decided first.

    MLflow has no lock and no compare-and-set, but it numbers versions in order. Used as tickets,
    the numbers stop two trainings, on any machines, from both challenging the same old champion.
    """
    began = time.monotonic()
    for number in range(int(version.version) - 1, 0, -1):
        with tolerating(ABSENT):  # It may have been deleted.
            earlier = client.get_model_version(version.name, str(number))
            head_start = (version.creation_timestamp - earlier.creation_timestamp) / 1000
            deadline = began + _PATIENCE_SECONDS - head_start
            if time.monotonic() >= deadline:
                return  # Those before it are older still.
            while earlier.tags.get(keys.DECISION) == _PENDING and time.monotonic() < deadline:
                time.sleep(0.2)
                earlier = client.get_model_version(version.name, str(number))


def _challenge(client: MlflowClient, model: RegisteredModel, judge: Judge) -> Verdict:
    number = _champion_of(model)
    if is_held(model):
        done = f"rolled back to version {number}" if number else "removed"
        return Verdict(False, f"The champion was {done} by hand, and training never undoes that.")
    if number is None:
        return Verdict(True, "There was no champion.")
    try:
        champion = _fetch_champion(client, client.get_model_version(model.name, str(number)))
    except DiskFullError:
        raise  # That is no verdict on the champion.
    except (UserError, MlflowException, OSError, ValueError) as error:
        cause = without_secrets(str(error))[:500]
        return Verdict(False, f"The champion, version {number}, cannot be judged: {cause}")
    return judge(champion)


def _fetch_champion(client: MlflowClient, version: ModelVersion) -> Champion:
    run_id = training_run_id(version)
    if keys.CANDIDATE not in version.tags or not run_id:
        raise UserError("flexemble did not register it, so its training rows are unknown.")
    if not artifacts.list_paths(client, run_id, keys.EVIDENCE):
        raise UserError("its run's evidence is gone.")
    candidate = version.tags[keys.CANDIDATE]
    model = load(f"models:/{version.name}/{version.version}")
    with TemporaryDirectory() as folder:
        evidence = artifacts.download(client, run_id, keys.EVIDENCE, folder)
        terms, rows = load_evidence(evidence)
    if candidate not in rows.held_out:
        raise UserError("its held-out predictions are gone from its run's evidence.")
    return Champion(model, terms, rows, candidate, float(version.tags.get(keys.SCORE, 0)))


def _set_champion(client: MlflowClient, model: RegisteredModel, number: int, latest: int) -> None:
    _reword_decisions(client, model, number)
    client.set_registered_model_alias(model.name, CHAMPION, str(number))
    client.set_registered_model_tag(model.name, keys.LATEST_CHAMPION, str(latest))
    if int(model.aliases.get(CHALLENGER, 0)) == number:
        client.delete_registered_model_alias(model.name, CHALLENGER)


def _reword_decisions(client: MlflowClient, model: RegisteredModel, *others: int) -> None:
    """Before an alias moves, for the versions that have an alias and for `others`."""
    for number in {*map(int, model.aliases.values()), *others}:
        with tolerating(ABSENT):
            former = client.get_model_version(model.name, str(number)).tags.get(keys.DECISION, "")
            if decision := _FORMER_DECISIONS.get(former):
                client.set_model_version_tag(model.name, str(number), keys.DECISION, decision)


def _champion_of(model: RegisteredModel) -> int | None:
    return int(model.aliases.get(CHAMPION, 0)) or None


def _latest_champion(model: RegisteredModel) -> int:
    return int(model.tags.get(keys.LATEST_CHAMPION, 0))


def _upload(client: MlflowClient, model: Model, labels: Labels, child: Run, source: Run) -> str:
    """Log a candidate's model as made by `source`, with the scores that the Models tab lists."""
    run_id = source.info.run_id
    tags = child.data.tags
    logged = client.create_logged_model(
        child.info.experiment_id,
        tags[keys.CANDIDATE],
        source_run_id=run_id,
        params={"metric": tags[keys.METRIC]},
    )
    status = "FAILED"
    try:
        with writing_to(gettempdir()), TemporaryDirectory() as folder:
            description = MlflowModel(logged.artifact_location, run_id, model_id=logged.model_id)
            save_pyfunc(model, Path(folder, "pyfunc"), description, labels)
            with artifacts.writing_artifacts(logged.artifact_location):
                client.log_model_artifacts(logged.model_id, str(Path(folder, "pyfunc")))
        status = "READY"
    finally:
        client.finalize_logged_model(logged.model_id, status)  # type: ignore[arg-type]
    client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, step=0)])
    # With their first timestamps, the run does not get these points a second time.
    scores = [
        Metric(point.key, point.value, point.timestamp, point.step, model_id=logged.model_id)
        for point in source.data.to_proto().metrics
        if point.key in _MODEL_METRICS
    ]
    client.log_batch(run_id, scores, synchronous=True)
    return logged.model_id


def _create_model(client: MlflowClient, name: str, model: Model) -> tuple[str, ...]:
    """Create the name if it is new, and then return other names with the same interface."""
    if find_model(client, name):
        return ()
    columns = sorted((column.name, column.kind) for column in model.schema.columns)
    interface = json.dumps([model.target.name, model.target.task, columns])
    digest = sha256(interface.encode()).hexdigest()[:16]
    twins: list[RegisteredModel] = []
    with suppress(MlflowException):  # They are only for a hint, and Unity Catalog takes no filter.
        twins = client.search_registered_models(f"tags.`{keys.INTERFACE}` = '{digest}'")
    with tolerating("RESOURCE_ALREADY_EXISTS"):
        client.create_registered_model(name, tags={keys.INTERFACE: digest})
    return tuple(twin.name for twin in twins if twin.name != name)
