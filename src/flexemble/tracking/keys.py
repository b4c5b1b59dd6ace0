"""The names under which things are stored in MLflow. Later releases must keep reading them."""

# Tags of runs and versions.
PARENT = "mlflow.parentRunId"
NOTE = "mlflow.note.content"  # A run's description, in Markdown.
COLOUR = "mlflow.runColor"
ROLE = "flexemble.role"  # "training", "candidate", "evaluation" or "study".
NAME = "flexemble.name"
CANDIDATE = "flexemble.candidate"  # On a training run, its winner.
WINNER = "flexemble.winner"
TRAINING_RUN = "flexemble.training_run"
WINNING_RULE = "flexemble.winning_rule"
METRIC = "flexemble.metric"
HIGHER_IS_BETTER = "flexemble.higher_is_better"
DATA = "flexemble.data"
SCORE = "flexemble.score"
LATENCY_MS = "flexemble.latency_ms"
DECISION = "flexemble.decision"  # Made at registration. Only the aliases tell the present.
REASON = "flexemble.reason"
REGISTERED = "flexemble.registered"
ERROR = "flexemble.error"
INTERRUPTED = "flexemble.interrupted"
DRIFTED = "flexemble.drifted"
CONTINUES = "flexemble.continues"  # The finished run whose trials this one began with.

# Aliases.
CHAMPION = "champion"
CHALLENGER = "challenger"

# Tags of registered models.
INTERFACE = "flexemble.interface"
LATEST_CHAMPION = "flexemble.latest_champion"

# Artifacts of a training run.
CANDIDATES = "candidates"
CURVES = "threshold_curves.json"  # Among the candidates.
EVIDENCE = "evidence"
REPORT = "report.html"

# Metrics.
GAP = "gap_percent"
RANK = "rank"
TRIAL_SCORE = "search/trial_score"
