"""All that the classifier learns from tables of features: its members, cues and familiarity."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import gen_batches

from .._columns import Column
from .._stored import record
from ._bands import band_gains
from ._calibration import fit_sharpness
from ._cues import Rule, apply_rules, find_rules
from ._familiarity import Familiarity
from ._ridge import KernelRidgeClassifier
from ._scaling import BATCH, BlockScaler
from ._training import Training


@record
class Member(NamedTuple):
    """The steps from one table of features to the classes' scores, and its share of their mean."""

    scaler: BlockScaler
    ridge: KernelRidgeClassifier
    share: float


@record
class Ensemble(NamedTuple):
    """Members whose scores are averaged. The first has the classifier's own features."""

    members: list[Member]
    rules: list[Rule]
    familiarity: Familiarity

    def answer(
        self, tables: Sequence[np.ndarray], rows: np.ndarray, read: Callable[[], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the probabilities and the familiarities of some rows of each member's table."""
        scores: np.ndarray = np.zeros(1)
        for (scaler, ridge, share), table in zip(self.members, tables, strict=False):
            scores = scores + share * ridge._scores(scaler.transform(table[rows]), ridge.dual_coef_)
        scaler, ridge, _ = self.members[0]
        table = tables[0][rows]
        readings = read()[rows] if any(rule.cue != "scale" for rule in self.rules) else None
        probabilities = apply_rules(self.rules, ridge.sharpness_ * scores, table, readings)
        return probabilities, self.familiarity.score(scaler, table, scores)


def fit_ensemble(
    training: Training, names: np.ndarray, plans: list[tuple[Member, np.ndarray, list[Column]]]
) -> tuple[Ensemble, np.ndarray, np.ndarray]:
    """Fit a copy of each member to its table and columns. All hold out the same images.

    Return the ensemble, the held-out images, and the class that it gave each of those.
    """
    members = []
    trials = []
    for member, table, columns in plans:
        sources = training.sources[: len(table)]  # A table may lack the views, which come last.
        weights = training.weights[sources]
        scaler = clone(member.scaler).fit(table, sample_weight=weights)
        scaler.gain_ *= band_gains(training, table, columns, scaler.gain_)
        scaled = np.empty(table.shape)
        for batch in gen_batches(len(scaled), BATCH):
            scaled[batch] = scaler.transform(table[batch])
        ridge = clone(member.ridge)
        is_real = np.arange(len(sources)) < len(training.classes)
        y = names[training.classes[sources]]
        trials.append(ridge._fit(scaled, y, training.groups[sources], is_real, weights))
        members.append(Member(scaler, ridge, member.share))

    scaler, ridge, _ = members[0]
    scores = [one.share * trial.scores for one, trial in zip(members, trials, strict=True)]
    trial = trials[0]._replace(scores=np.sum(scores, axis=0))
    rows = trial.rows
    ridge.sharpness_ = fit_sharpness(trial.scores, training.classes[rows], training.weights[rows])
    rules = find_rules(training, trial, scaler)
    readings = training.readings()[rows] if rules else None
    shares = apply_rules(rules, ridge.sharpness_ * trial.scores, training.table[rows], readings)
    familiarity = Familiarity.fit(training, trial, scaler, ridge)
    return Ensemble(members, rules, familiarity), rows, shares.argmax(axis=1)
