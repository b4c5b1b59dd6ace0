"""Going on with a run that was killed, or has finished: the same data, and the same search."""

from typing import Any

from ..errors import UserError
from ..options import DecisionOptions, Options, SearchOptions, TrackingOptions
from ..options.config import override
from ..options.search import SEARCHES_THAT_USE
from ..problem.function_metric import function_name
from .workfolder import KEPT_SEARCHES, WorkFolder, read_document, work_root, write_document

# These say how long and where to search, so finished trials stay valid when they change.
_FREE = {"time_budget", "trials", "jobs", "scheduler", *TrackingOptions.model_fields} - {"refit"}
_FREE |= DecisionOptions.model_fields.keys()


def storable(options: Options) -> dict[str, Any]:
    """The options that differ from their defaults, as JSON values that `Options` reads back."""
    left_out = {"test", "resume", *python_objects(options)}
    values = options.model_dump(mode="json", exclude_defaults=True, exclude=left_out)
    return {"register" if key == "registers" else key: value for key, value in values.items()}


def python_objects(options: SearchOptions) -> dict[str, str]:
    """By option, the name of a function or splitter. Only that is stored, and never the object."""
    names = {"metric": function_name(options.metric)} if callable(options.metric) else {}
    if options.splitter:
        names["folds"] = type(options.splitter).__name__
    return names


def remember(work: WorkFolder, options: Options, fingerprint: str) -> None:
    start = {"options": storable(options), "members": _members(options), "data": fingerprint}
    write_document(work.start, start | {"objects": python_objects(options)})


def resumed_options(keywords: dict[str, Any]) -> Options:
    """The earlier run's options, with those given now on top. Refuses another search."""
    run_id = TrackingOptions.parse(resume=keywords["resume"]).resume
    earlier = earlier_work(str(run_id))
    start = read_document(earlier.start)
    stored = without_unused(start["options"])
    before = Options.parse(**stored)
    options = Options.parse(**override(stored, keywords))
    objects = start.get("objects", {})
    if python_objects(options) != objects:
        had = " and ".join(f"{option}={name}" for option, name in objects.items())
        raise UserError(
            f"Run {run_id} had {had or 'no function or splitter'}. Such objects are not stored, "
            "so give the same ones again."
        )
    for name in sorted(Options.model_fields.keys() - _FREE - {"members", *objects}):
        if getattr(options, name) != getattr(before, name):
            raise UserError(
                f"Run {run_id} had {name}={getattr(before, name)!r}, so it cannot go on with "
                f"{getattr(options, name)!r}. Leave the option out, or start a new run."
            )
    if _members(options) != start["members"]:
        raise UserError(f"Run {run_id} had the members {start['members']}. Give the same ones.")
    if earlier.is_finished and not _is_longer(options, before):
        budget = f"{before.trials} trials" if before.trials else f"{before.seconds:g} s"
        raise UserError(
            f"Run {run_id} has finished. To search longer, give a budget above its {budget}: "
            "what it has spent counts."
        )
    return options


def earlier_work(run_id: str) -> WorkFolder:
    for work in (WorkFolder(run_id), WorkFolder(run_id, is_finished=True)):
        if work.start.is_file():
            return work
    raise UserError(
        f"There is no run {run_id} to go on with in {work_root()}. It holds the unfinished runs "
        f"and the latest {KEPT_SEARCHES} finished searches of this machine, or of those that "
        "share FLEXEMBLE_HOME."
    )


def searched_data(run_id: str) -> str:
    """The fingerprint of the table that the run was searching."""
    return read_document(earlier_work(run_id).start)["data"]


def check_same_data(run_id: str, fingerprint: str) -> None:
    if searched_data(run_id) != fingerprint:
        raise UserError(
            f"This is not the data that run {run_id} was searching. "
            "Give the same table, or start a new run without resume."
        )


def without_unused(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 accepted, and stored, options that the method ignored."""
    deciding = {name: stored.get(name) for name in ("method", "max_trees", "max_splits")}
    search = SearchOptions.parse(**deciding).search
    if "without" in stored:  # It also had a refinement that is now never used.
        stored = stored | {"without": [name for name in stored["without"] if name != "resplit"]}
    return {k: v for k, v in stored.items() if search in SEARCHES_THAT_USE.get(k, (search,))}


def _members(options: Options) -> list[str]:
    return [member.name for member in options.members]


def _is_longer(options: Options, before: Options) -> bool:
    """Seconds and trials cannot be compared, so a change of kind is taken on trust."""
    if options.trials and before.trials:
        return options.trials > before.trials
    return not (options.seconds and before.seconds) or options.seconds > before.seconds
