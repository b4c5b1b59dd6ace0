"""Finding, in the run that made a registered model, what is needed to fit it again."""

import json
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

from ..errors import UserError
from ..learners.family import Configuration
from ..options import DecisionOptions, Options, SearchOptions, TrackingOptions
from ..options.config import override
from ..problem.metrics import training_loss_name
from ..runtime.blend import Blend
from ..search.journal import stored_configuration
from . import artifacts, keys
from .publishing import candidate_runs, stored_options
from .references import load, resolve
from .resuming import without_unused
from .runs import find_run
from .store import connect
from .versions import training_run_id

# Of the search's options, these leave the members as they are.
_FREE = {"time_budget", "trials", "trial_timeout", "seed", "folds", "metric", "members"}
_FREE |= {"jobs", "scheduler", "device", *DecisionOptions.model_fields}


@dataclass(frozen=True)
class Origin:
    reference: str  # NAME/3, whichever alias was given.
    keywords: dict[str, Any]  # The options that the model was trained with.
    candidate: str
    members: tuple[Configuration, ...]
    blend: Blend

    def options(self, given: dict[str, Any]) -> Options:
        """The model's own, with those given now on top. Each member is one trial."""
        settled = {"refit": self.reference, "trials": len(self.members)}
        options = Options.parse(**override(override(self.keywords, given), settled))
        before = Options.parse(**self.keywords)
        for name in sorted(SearchOptions.model_fields.keys() - _FREE):
            if getattr(options, name) != getattr(before, name):
                raise UserError(
                    f"{self.reference} had {name}={getattr(before, name)!r}, and a refit cannot "
                    "change that. Leave the option out, or train without refit."
                )
        if training_loss_name(options.metric) != training_loss_name(before.metric):
            raise UserError(
                f"{self.reference} was trained for {before.metric or 'the default metric'}, and a "
                "refit cannot change its loss. Leave metric out, or train without refit."
            )
        return options


def find_origin(reference: str) -> Origin:
    resolved = resolve(reference)
    if resolved.version is None:
        raise UserError(
            f"{reference} holds a fitted model, but not how it was trained. To refit, give a "
            "registered model: NAME, NAME@alias or NAME/3."
        )
    pinned = f"{resolved.name}/{resolved.version}"
    with connect() as client, TemporaryDirectory() as folder:
        version = client.get_model_version(resolved.name, str(resolved.version))
        run_id = training_run_id(version)
        if keys.CANDIDATE not in version.tags or not run_id:
            raise UserError(f"flexemble did not register {pinned}, so it cannot refit it.")
        candidate = version.tags[keys.CANDIDATE]
        children = candidate_runs(client, find_run(client, run_id))
        if candidate not in children:
            raise UserError(f"The run of {pinned} has been deleted, and with it its members.")
        path = artifacts.download(client, children[candidate].info.run_id, "members.json", folder)
        table = json.loads(path.read_bytes())
        stored = without_unused(stored_options(client, run_id))

    members = [dict(zip(table["columns"], row, strict=True)) for row in table["data"]]
    of_that_run = {*TrackingOptions.model_fields, "register", "jobs", "scheduler", "folds"}
    keywords = {key: stored[key] for key in stored.keys() - (of_that_run - {"experiment"})}
    model = load(f"models:/{pinned}")
    # `register` may have given this version another rule than its run had.
    keywords = {key: keywords[key] for key in keywords.keys() - DecisionOptions.model_fields.keys()}
    rule = model.decision.rule if model.decision else {}
    if rule and model.target.positive == 0:  # It may also have made the rarer class positive.
        keywords |= {"positive": model.target.classes[0], "monotone": dict(model.monotone)}
    return Origin(
        reference=pinned,
        keywords={**keywords, **rule, "name": resolved.name},
        candidate=candidate,
        members=tuple(map(_configuration, members)),
        blend=model.blend,
    )


def _configuration(member: dict[str, Any]) -> Configuration:
    """With the rounds that the search found, which a refit's few folds would only guess again."""
    params = json.loads(member["params"])
    if rounds := member.get("rounds"):  # Format 1 did not record them.
        params.setdefault("final_rounds", int(rounds))
    return stored_configuration(member["family"], params)
