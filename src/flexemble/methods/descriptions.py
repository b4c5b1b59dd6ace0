"""What each candidate on a leaderboard is, for someone who has read no manual."""

_DESCRIPTIONS = {
    "ensemble": "A weighted mean of the trials that work best together, with regularised weights.",
    "cowe": "Cross-validated optimal weighted ensemble: the best trial of each kind of model, "
    "with the best weights.",
    "cowe-ith": "As cowe, with internally tuned hyperparameters: trials are chosen for how well "
    "they combine.",
    "average": "The plain mean of the best trial of each kind of model.",
    "stacked": "A linear regression on the best trial of each kind of model. It is only for "
    "comparison, and never wins.",
    "flexible": "One XGBoost model whose trees may differ in size and settings.",
    "traditional": "One tuned XGBoost model, with the same settings for every tree.",
    "holistic": "One XGBoost model, with the settings of all its trees tuned together.",
    "incremental": "One XGBoost model, tuned one tree at a time.",
    "untuned": "XGBoost with its default settings.",
}


def describe_candidate(name: str) -> str:
    """A sentence or two. Empty for an unknown name."""
    kind, _, splits = name.rpartition("-")
    if kind == "flexible" and splits.isdecimal():
        return f"One XGBoost model, kept to at most {splits} splits."
    return _DESCRIPTIONS.get(name, "")
