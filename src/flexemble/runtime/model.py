"""The model that every interface predicts with."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UserError
from . import storage
from .blend import Blend, choose_classes
from .encoding import Encoder, Schema, Target
from .interval import Interval
from .member import CHUNK_ROWS, Member, Predictor, available_cores


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A schema, members and their blend. `rows` is a data frame, a record or a list of records."""

    schema: Schema
    target: Target
    members: Sequence[Predictor]
    blend: Blend
    interval: Interval | None = None

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.schema)

    @cached_property
    def classes_(self) -> np.ndarray:
        """The labels, sorted: the order of `predict_proba`'s columns."""
        return np.array(self.target.classes)

    def predict(self, rows: Any) -> np.ndarray:
        """Values, or the user's own labels."""
        return self.decide(self.outputs(self.encode(rows)))

    def predict_proba(self, rows: Any) -> np.ndarray:
        """Probabilities, (rows, classes)."""
        self._require("classification", "probabilities")
        return self.outputs(self.encode(rows))

    def predict_interval(self, rows: Any, coverage: float = 0.9) -> np.ndarray:
        """Lower and upper bounds, (rows, 2)."""
        features = self.encode(rows)
        return self.bounds(features, self.outputs(features), coverage)

    def tabulate(
        self, features: np.ndarray, probabilities: bool = False, coverage: float | None = None
    ) -> dict[str, np.ndarray]:
        """Named result columns: `prediction`, then `probability_LABEL` or `lower` and `upper`."""
        outputs = self.outputs(features)
        columns = {"prediction": self.decide(outputs)}
        if probabilities:
            self._require("classification", "probabilities")
            names = [f"probability_{label}" for label in self.target.classes]
            columns.update(zip(names, outputs.T, strict=True))
        if coverage is not None:
            columns["lower"], columns["upper"] = self.bounds(features, outputs, coverage).T
        return columns

    def encode(self, rows: Any) -> np.ndarray:
        return self.encoder.encode([rows] if isinstance(rows, Mapping) else rows)

    def outputs(self, features: np.ndarray) -> np.ndarray:
        """Probabilities, or values in the target's units as one column, for encoded rows."""
        if len(features) == 0:
            return np.empty((0, len(self.target.classes) or 1))
        if len(features) > CHUNK_ROWS:
            cores = available_cores()
            with ThreadPoolExecutor(cores) as threads:
                parts = np.array_split(features, max(cores, len(features) // (4 * CHUNK_ROWS)))
                outputs = np.concatenate(list(threads.map(self._blended, parts)))
        else:
            outputs = self._blended(features)
        return outputs if self.target.classes else self.target.restore(outputs)

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        if not self.target.classes:
            return outputs[:, 0]
        return self.classes_[choose_classes(outputs, self.blend.threshold, self.target.positive)]

    def bounds(self, features: np.ndarray, outputs: np.ndarray, coverage: float) -> np.ndarray:
        self._require("regression", "intervals")
        assert self.interval is not None
        centres = self.target.standardise(outputs)
        half_widths = self.interval.half_widths(features, centres, coverage)
        return self.target.restore(centres + np.outer(half_widths, (-1, 1)))

    @property
    def booster(self) -> bytes | None:
        """Where the model is one booster, that booster in XGBoost's UBJSON format."""
        first = self.members[0]
        return first.booster if len(self.members) == 1 and isinstance(first, Member) else None

    def _blended(self, features: np.ndarray) -> np.ndarray:
        return self.blend.apply([member.predict(features) for member in self.members])

    def _require(self, task: str, wanted: str) -> None:
        if self.target.task != task:
            raise UserError(f"This is a {self.target.task} model, so it has no {wanted}.")

    @property
    def size(self) -> int:
        """The bytes that `save` writes."""
        return sum(map(len, storage.files(self, storage.MANIFEST).values()))

    def save(self, folder: str | Path, manifest: str = storage.MANIFEST) -> None:
        """Write the model. Several can share a folder, and members, under different manifests."""
        storage.write(self, Path(folder), manifest)

    @classmethod
    def load(cls, folder: str | Path, manifest: str = storage.MANIFEST) -> "Model":
        return cls(**storage.read(Path(folder), manifest))

    def __repr__(self) -> str:
        return f"<flexemble.Model of {self.target.name!r}, {len(self.members)} member(s)>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}
