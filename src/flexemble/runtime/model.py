"""The model that every interface predicts with."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import UnfamiliarInputWarning, UserError
from . import storage
from .answers import Answer, Output, as_sentences, reasons
from .batches import in_batches
from .blend import Blend, choose_classes
from .decision import Decision
from .encoding import Encoder, Schema, Target
from .encoding.frames import row_number
from .interval import Interval
from .member import Member, Predictor, predict_each
from .profile import Profile, Record
from .questions import PREDICTION_ONLY, PredictOptions
from .reference import STAND_INS, Reference, Screen, Screened
from .shapley import Explainer

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained model: a schema, members and their blend.

    Get one from `flexemble.load`, `Model.load` or a training's `result.model`. Its methods take
    `rows`: a pandas, Polars or Arrow frame, a record, or a list of records. They give an
    `UnfamiliarInputWarning` for cells unlike any in training.

    Examples
    --------
    >>> model = flexemble.load("houses")
    >>> model.predict([{"rooms": 3, "city": "Oslo"}])
    array([412000.5])
    """

    schema: Schema
    target: Target
    members: Sequence[Predictor]
    blend: Blend
    interval: Interval | None = None
    reference: Reference | None = None  # Models of format 1 have none.
    decision: Decision | None = None  # For two classes.
    monotone: Mapping[str, str] = field(default_factory=dict)  # By column.
    profile: Profile | None = None  # Models of format 1 have neither of these.
    record: Record | None = None

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.schema)

    @cached_property
    def classes_(self) -> np.ndarray:
        """The labels, sorted: the order of `predict_proba`'s columns."""
        return np.array(self.target.classes)

    def predict(self, rows: Any) -> np.ndarray:
        """Predict each row.

        Parameters
        ----------
        rows : data frame, record or list of records

        Returns
        -------
        ndarray of shape (rows,)
            Values, or the labels as they were in training.
        """
        return self._answer_caller(rows, PREDICTION_ONLY)["predictions"]

    def predict_proba(self, rows: Any) -> np.ndarray:
        """Give each row's probability of each class.

        Parameters
        ----------
        rows : data frame, record or list of records

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of `classes_`.
        """
        return self._answer_caller(rows, PredictOptions(probabilities=True))["probabilities"]

    def predict_interval(self, rows: Any, coverage: float = 0.9) -> np.ndarray:
        """Give bounds on each row's true value.

        Parameters
        ----------
        rows : data frame, record or list of records
        coverage : float, default 0.9
            The share of true values that the bounds should hold.

        Returns
        -------
        ndarray of shape (rows, 2)
            The lower and the upper bound.
        """
        answer = self._answer_caller(rows, PredictOptions(interval=coverage))
        return np.column_stack([answer["lower"], answer["upper"]])

    def predict_quantiles(self, rows: Any) -> np.ndarray:
        """Give each row's quantiles, for a model that was trained with `quantiles`.

        Parameters
        ----------
        rows : data frame, record or list of records

        Returns
        -------
        ndarray of shape (rows, quantiles)
            In the order of `target.quantiles`. They never cross.
        """
        return self._answer_caller(rows, PredictOptions(quantiles=True))["quantiles"]

    # Quoted, since `inspect.signature` evaluates annotations, and pandas is not imported here.
    def explain(self, rows: Any) -> "pd.DataFrame":  # noqa: UP037
        """Give each column's Shapley contribution to each row's prediction.

        Parameters
        ----------
        rows : data frame, record or list of records

        Returns
        -------
        DataFrame
            `base`, which is the prediction for typical rows, and a column for each input column.
            A row adds up to its prediction: for two classes the positive one's probability, and
            for more the predicted one's.
        """
        import pandas as pd

        inputs = self.inputs(rows)
        names = self.explainer.columns
        contributions = self._contributions(inputs, self.outputs(inputs))
        base = "(base)" if "base" in names else "base"
        return pd.DataFrame(
            contributions, rows.index if hasattr(rows, "iloc") else None, [base, *names]
        )

    @cached_property
    def explainer(self) -> Explainer:
        if self.profile is None:
            raise UserError(
                "This model is of release 0.1.0, and has no summary of its training table to "
                "explain a prediction against. Refit it with --refit, or train it again."
            )
        return Explainer(self.schema, self.profile)

    def in_full(self, options: PredictOptions) -> PredictOptions:
        """With the probabilities or quantiles that this model has, unless they are declined."""
        if self.target.classes and options.probabilities is None:
            return replace(options, probabilities=True)
        if self.target.quantiles and options.quantiles is None:
            return replace(options, quantiles=True)
        return options

    def as_answer(self, outputs: np.ndarray, options: PredictOptions) -> list[Output]:
        """The prediction that these outputs give, and the outputs too if they are asked for."""
        results = [Output("predictions", "prediction", self._decide(outputs))]
        if options.probabilities:
            self._require("classification", "probabilities")
            classes = self.target.classes
            results.append(Output("probabilities", "probability", outputs, classes, "classes"))
        if options.quantiles:
            if not (levels := self.target.quantiles):
                raise UserError("This model has no quantiles. Train it with the option quantiles.")
            results.append(Output("quantiles", "quantile", outputs, levels, "levels"))
        return results

    def answer(self, rows: Any, options: PredictOptions = PREDICTION_ONLY) -> Answer:
        """The one path from rows to results, which every interface takes."""
        features = self.inputs(rows)
        screened = self._check(features)
        outputs = self._outputs(features, screened)
        results = self.as_answer(outputs, options)
        if options.interval is not None:
            lower, upper = self._bounds(features, screened, outputs, options.interval).T
            results += [Output("lower", "lower", lower), Output("upper", "upper", upper)]
        if options.explain:
            contributions = self._contributions(features, outputs)
            results += reasons(self.explainer.columns, contributions, options.explain)
        return Answer(results, screened.counts if screened else None)

    def encode(self, rows: Any) -> np.ndarray:
        """The float32 features that a booster's XGBoost file takes."""
        return self.schema.split(self.inputs(rows))[0]

    def inputs(self, rows: Any) -> np.ndarray:
        """What the members take: the features, and then the terms of any text."""
        inputs = self.encoder.encode([rows] if isinstance(rows, Mapping) else rows)
        if (exposure := self.target.exposure) is not None:
            is_bad = ~(self.schema.numbers(inputs, exposure) >= 0)
            if is_bad.any():
                first = int(is_bad.argmax())
                row = row_number(rows, first) if hasattr(rows, "iloc") else first
                raise UserError(
                    f"Row {row + 1}, column {self.exposure!r}: "
                    "an exposure must be a number from 0 up."
                )
        return inputs

    @property
    def exposure(self) -> str | None:
        """The column that predictions are in proportion to, if there is one."""
        feature = self.target.exposure
        return None if feature is None else self.schema.feature_columns[feature]

    def outputs(self, inputs: np.ndarray) -> np.ndarray:
        """Probabilities, or values or quantiles in the target's units, for rows' `inputs`."""
        features = inputs[:, : len(self.schema.input_columns)]  # It may have dropped its terms.
        return self._outputs(features, self._check(features))

    @property
    def booster(self) -> bytes | None:
        """Where the model is one booster, that booster in XGBoost's UBJSON format."""
        if len(self.members) == 1 and isinstance(self.members[0], Member):
            return self.members[0].booster
        return None

    @property
    def size(self) -> int:
        """The saved bytes that predicting needs: all but the XGBoost file and the profile."""
        files = storage.files(replace(self, profile=None), storage.MANIFEST)
        return sum(map(len, files.values())) - len(self.booster or b"")

    def save(self, folder: str | Path, manifest: str = storage.MANIFEST) -> None:
        """Write the model. If that fails, a model that was in the folder stays whole.

        Parameters
        ----------
        folder : str or Path
        manifest : str, default "manifest.json"
            Several models can share a folder, and their members, under different manifests.
        """
        storage.write(self, Path(folder), manifest)

    @classmethod
    def load(cls, folder: str | Path, manifest: str = storage.MANIFEST) -> Model:
        """Read a model that `save` wrote, in this release or an earlier one."""
        return cls(**storage.read(Path(folder), manifest))

    def __repr__(self) -> str:
        return f"<flexemble.Model of {self.target.name!r}, {len(self.members)} member(s)>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def _answer_caller(self, rows: Any, options: PredictOptions) -> Answer:
        answer = self.answer(rows, options)
        if answer.unfamiliar:
            warnings.warn(as_sentences(answer.warnings()), UnfamiliarInputWarning, stacklevel=3)
        return answer

    @cached_property
    def screen(self) -> Screen:
        assert self.reference is not None
        return Screen(self.schema, self.reference, self.target.exposure)

    def _check(self, features: np.ndarray) -> Screened | None:
        return self.screen.check(features) if self.reference else None

    def _outputs(self, features: np.ndarray, screened: Screened | None) -> np.ndarray:
        if screened is None:
            return self._blended(features)
        outputs = self._blended(screened.features)
        rows, by_stand_in = self.screen.predict_with_stand_ins(
            self._blended, screened.features, screened.unknown
        )
        outputs[rows] = by_stand_in.mean(axis=0)
        return outputs

    def _blended(self, features: np.ndarray) -> np.ndarray:
        return in_batches(self._blended_on_one_thread, features, self.target.width)

    def _blended_on_one_thread(self, features: np.ndarray) -> np.ndarray:
        outputs = self.blend.apply(predict_each(self.members, features))
        if self.target.classes:
            return outputs
        values = self.target.restore(outputs)
        if self.target.exposure is not None:
            values *= self.schema.numbers(features, self.target.exposure)[:, None]
        return values

    def _contributions(self, inputs: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """(rows, 1 + columns), the base first."""
        explainer = self.explainer
        outputs = self.target.central(outputs)
        explained = outputs.argmax(axis=1)
        if len(self.target.classes) == 2:
            explained[:] = self.target.positive
        table = np.empty((len(inputs), 1 + len(explainer.columns)))
        for row, output in enumerate(explained):

            def predict(mixed: np.ndarray, output: int = output) -> np.ndarray:
                return self.target.central(self.outputs(mixed))[:, output]

            table[row, 0], table[row, 1:] = explainer.explain(
                inputs[row], outputs[row, output], predict
            )
        return table

    def _decide(self, outputs: np.ndarray) -> np.ndarray:
        if not self.target.classes:
            return self.target.central(outputs)[:, 0]
        return self.classes_[choose_classes(outputs, self.blend.threshold, self.target.positive)]

    def bounds(self, inputs: np.ndarray, outputs: np.ndarray, coverage: float) -> np.ndarray:
        """(rows, 2), for rows' `inputs` and the `outputs` that they gave."""
        return self._bounds(inputs, self._check(inputs), outputs, coverage)

    def _bounds(
        self, features: np.ndarray, screened: Screened | None, outputs: np.ndarray, coverage: float
    ) -> np.ndarray:
        self._require("regression", "intervals")
        if self.interval is None:
            raise UserError("This model was saved without intervals.")
        centres = self.target.standardise(self.target.central(outputs))
        familiar = self.schema.split(screened.features if screened else features)[0]
        distances = self.interval.distances(familiar, centres, coverage)
        if screened:
            # A doubtful cell could have held any typical value, which adds to the usual error.
            rows, by_stand_in = self.screen.predict_with_stand_ins(
                self._blended, screened.features, screened.doubtful
            )
            deviations = self.target.standardise(self.target.central(by_stand_in)) - centres[rows]
            spread = np.sqrt((deviations[:, :, 0] ** 2).sum(axis=0) / (STAND_INS - 1))
            added = NormalDist().inv_cdf((1 + coverage) / 2) * spread
            distances[rows] = np.hypot(distances[rows], added[:, None])
        if self.interval.drift:
            distances *= self.interval.drift.widening(features)[:, None]
        # A bound may be zero, though a mean may not.
        target = replace(self.target, form="") if self.target.form == "positive" else self.target
        return target.restore(centres + distances * (-1, 1))

    def _require(self, task: str, wanted: str) -> None:
        if self.target.task != task:
            raise UserError(f"This is a {self.target.task} model, so it has no {wanted}.")
