"""Why a classifier has its threshold, and what that gave on held-out rows."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Decision:
    rule: dict[str, Any]  # The option that chose it, such as {"min_recall": 0.9}. Empty by default.
    threshold: float
    # On held-out rows. They are unknown for a run of format 1.
    precision: float | None = None
    recall: float | None = None
    flagged: float | None = None  # The share of rows that get the positive class.
    cost: float | None = None  # For each row, under the rule's costs.

    def describe(self, positive: object) -> str:
        text = f"It predicts {positive!r} from a probability of {self.threshold:.3g}"
        if self.flagged is None or self.recall is None:
            return f"{text}."
        text += f", which is {self.flagged:.1%} of held-out rows"
        if self.precision is not None:
            text += f", with a precision of {self.precision:.1%} and a recall of {self.recall:.1%}"
        if self.cost is not None:
            text += f", at a cost of {self.cost:.4g} a row"
        return f"{text}."
