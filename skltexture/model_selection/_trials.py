"""Scores every candidate in every split, and does no piece of work twice."""

import collections
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.utils import gen_batches
from tqdm import tqdm

from .._operators.chi2 import LARGEST, vote
from .._running.stream import Stream
from ..classification import ChiSquareNN
from ._candidates import Family
from ._holdout import Split
from ._scoring import Scoring, Tally
from ._subsets import BLOCK, Neighbors, Subset, SubsetSearch, side_by_side
from ._tables import describe, width
from ._tree import Node, Tree, learns

# Past this many bytes of features, the images are read again for the remaining candidates.
_MAX_TABLE_BYTES = 512 * 2**20
_MAX_NEIGHBORS = 2**24  # That are held until they are scored.


class Test(NamedTuple):
    """Images to score a split's model on. ``train`` and ``tested`` are their indices."""

    split: int
    part: str  # "test" or "train".
    train: np.ndarray
    tested: np.ndarray


class Job(NamedTuple):
    """One candidate, in the splits in which its image steps are fitted alike."""

    candidate: int
    splits: tuple[int, ...]
    leaves: list[Node]
    tail: list[Any]


def take(collection: Any, indices: np.ndarray) -> Any:
    """Pick some images or labels by position, and keep their container."""
    if isinstance(collection, Stream):
        return collection.take(indices)
    if hasattr(collection, "iloc"):
        return collection.iloc[indices]
    if hasattr(collection, "shape"):
        return collection[indices]
    return [collection[index] for index in indices]


class Trials:
    """One run of a search. ``scores[part][metric]`` fills up with ``(n_candidates, n_splits)``."""

    def __init__(
        self, search: Any, n_candidates: int, y: Any, splits: Sequence[Split], scoring: Scoring
    ) -> None:
        self.verbose = search.verbose
        self.y = y
        self.splits = splits
        self.scoring = scoring
        self.raises = scoring.error_score == "raise"
        self.parts = ["test", "train"] if search.return_train_score else ["test"]
        shape = n_candidates, len(splits)
        blank = np.full(shape, np.nan if self.raises else scoring.error_score, float)
        self.scores = {
            part: {name: blank.copy() for name in scoring.scorers} for part in self.parts
        }
        self.failures: dict[tuple[int, int], str] = {}  # By candidate and split.
        self.scoring_seconds = 0.0
        self._tables: dict[Node, np.ndarray] = {}
        self._refusals: dict[tuple[Node, int], ValueError] = {}
        self._whole: dict[int, list[Node]] = {}  # Leaves that do not depend on the split.

    def run(self, families: Sequence[Family], images: Stream) -> None:
        """Score all candidates. The images say how they are to be run."""
        tests = [
            Test(split, part, train, test if part == "test" else train)
            for split, (train, test) in enumerate(self.splits)
            for part in self.parts
        ]
        tree = Tree(images, self.y, [train for train, _ in self.splits])
        for jobs in _passes([list(self._plan(tree, family)) for family in families], len(images)):
            leaves = list(dict.fromkeys(leaf for job in jobs for leaf in job.leaves))
            self._tables = {}
            self._tables = describe(images, leaves, raises=self.raises, verbose=self.verbose)
            start = time.perf_counter()
            self._score(jobs, tree, tests, images.n_jobs)
            self.scoring_seconds += time.perf_counter() - start

    def features(self, candidate: int) -> np.ndarray | None:
        """Return a candidate's features of all images, if they are at hand, and free the rest."""
        tables = self._tables
        self._tables = {}
        leaves = self._whole.get(candidate, [])
        if not (leaves and all(leaf in tables and _is_sound(tables[leaf]) for leaf in leaves)):
            return None
        return side_by_side([tables[leaf] for leaf in leaves], _n_bands(leaves))

    def _plan(self, tree: Tree, family: Family) -> Iterator[Job]:
        """Fit a family's image steps in each split, and find each candidate's leaves."""
        alike = collections.defaultdict(list)
        for split in range(len(self.splits)):
            node = tree.root
            try:
                for step in family.chain:
                    node = tree.grow(node, step, split)
            except ValueError as error:
                self._fail(list(family.members), [split], error)
            else:
                alike[node, split if learns(family.descriptor) else None].append(split)
        steps = [*family.chain, family.descriptor]
        is_whole = family.ends_in_one_step and not any(map(learns, steps))
        for (node, _), group in alike.items():
            for candidate, changes in family.members.items():
                try:
                    leaves = tree.leaves(node, family.descriptor, changes, group[0])
                except ValueError as error:
                    self._fail([candidate], group, error)
                    continue
                if is_whole:
                    self._whole[candidate] = leaves
                yield Job(candidate, tuple(group), leaves, family.tail)

    def _score(self, jobs: list[Job], tree: Tree, tests: list[Test], n_jobs: int | None) -> None:
        sound = {leaf for leaf, table in self._tables.items() if _is_sound(table)}
        fewest = min(len(test.train) for test in tests)
        tails = {id(job.tail): job.tail for job in jobs}
        is_plain = {key: _is_plain_nn(tail, fewest) for key, tail in tails.items()}
        groups = collections.defaultdict(list)
        for job in jobs:
            by_sums = is_plain[id(job.tail)] and sound.issuperset(job.leaves)
            groups[job.splits, by_sums].append(job)
        with tqdm(
            desc="scoring",
            total=sum(len(job.splits) for job in jobs) + 1e-6,  # Shares may round up.
            bar_format="{l_bar}{bar}| [{elapsed}<{remaining}]",
            leave=False,
            disable=not self.verbose,
        ) as bar:
            for (splits, by_sums), group in groups.items():
                wanted = set(splits)
                chosen = [test for test in tests if test.split in wanted]
                if by_sums:
                    self._score_by_sums(group, chosen, n_jobs, bar)
                    continue
                for job in group:
                    self._score_by_fitting(job, tree, chosen)
                    bar.update(len(splits))

    def _score_by_sums(
        self, jobs: list[Job], tests: list[Test], n_jobs: int | None, bar: Any
    ) -> None:
        # It checks the labels and numbers them.
        labels = ChiSquareNN().fit(np.zeros((len(self.y), 1)), self.y)
        most = max(job.tail[0].n_neighbors for job in jobs) * max(len(t.tested) for t in tests)
        for some_jobs in _batches(jobs, _MAX_NEIGHBORS // most):
            tables = {
                id(self._tables[leaf]): self._tables[leaf]
                for job in some_jobs
                for leaf in job.leaves
            }
            positions = {key: position for position, key in enumerate(tables)}
            subsets = [
                Subset(
                    [positions[id(self._tables[leaf])] for leaf in job.leaves],
                    int(job.tail[0].n_neighbors),
                    job.tail[0].weights == "distance" and job.tail[0].n_neighbors > 1,
                    _n_bands(job.leaves),
                )
                for job in some_jobs
            ]
            search = SubsetSearch(list(tables.values()), subsets, labels.targets_)
            for some_tests in _batches(tests, _MAX_NEIGHBORS // most // len(some_jobs)):
                work = len(some_jobs) * len(some_tests) / len(self.parts)
                splits = [(test.train, test.tested) for test in some_tests]
                found = search.run(splits, n_jobs, bar.update, work)
                for test, neighbors in zip(some_tests, found, strict=True):
                    self._count_votes(some_jobs, subsets, test, neighbors, labels)

    def _count_votes(
        self, jobs: list[Job], subsets: list[Subset], test: Test, found: Neighbors, labels: Any
    ) -> None:
        present = np.unique(labels.targets_[test.train])

        def shares(number: int) -> np.ndarray:
            nearest = np.s_[number, :, : subsets[number].n_neighbors]
            distances = found.distances if subsets[number].is_weighted else None
            classes = np.searchsorted(present, found.classes[nearest])
            return vote(classes, None if distances is None else distances[nearest], len(present))

        if len(self.scoring.quick) < len(self.scoring.scorers):
            model = Tally(labels.classes_[present])
            for number, job in enumerate(jobs):
                self._ask_scorers(job, test, model, shares(number))
            return
        predicted = found.classes[:, :, 0].copy()
        for number, subset in enumerate(subsets):
            if subset.n_neighbors > 1:
                predicted[number] = present[shares(number).argmax(axis=1)]
        candidates = [job.candidate for job in jobs]
        for name, metric in self.scoring.quick.items():
            scores = metric(labels.targets_[test.tested], predicted)
            self.scores[test.part][name][candidates, test.split] = scores

    def _score_by_fitting(self, job: Job, tree: Tree, tests: list[Test]) -> None:
        """Fit the steps after the descriptor on the features, whatever those steps are."""
        model = None
        for test in tests:
            try:
                if test.part == "test":
                    model = None
                    rows = self._rows(job.leaves, tree, test.train)
                    model = make_pipeline(*map(clone, job.tail)).fit(rows, take(self.y, test.train))
                if model is None:
                    continue
                rows = self._rows(job.leaves, tree, test.tested)
            except Exception as error:
                self._fail([job.candidate], [test.split], error)
            else:
                self._ask_scorers(job, test, model, rows)

    def _rows(self, leaves: list[Node], tree: Tree, rows: np.ndarray) -> np.ndarray:
        """Return some images' features, or raise what a step raised on one of them."""
        parts = [self._tables[leaf][rows] for leaf in leaves]
        for leaf, part in zip(leaves, parts, strict=True):
            for row in rows[np.isnan(part).all(axis=1)]:
                if (leaf, row) in self._refusals:
                    raise self._refusals[leaf, row].with_traceback(None)
                try:
                    tree.stream(leaf).take([row]).outputs()
                except ValueError as error:
                    self._refusals[leaf, row] = error
                    raise
        return side_by_side(parts, _n_bands(leaves))

    def _ask_scorers(self, job: Job, test: Test, model: Any, rows: np.ndarray) -> None:
        for name, score in self.scoring(model, rows, take(self.y, test.tested)).items():
            self.scores[test.part][name][job.candidate, test.split] = score

    def _fail(self, candidates: list[int], splits: list[int], error: Exception) -> None:
        if self.raises:
            raise error
        self.failures |= {(one, split): str(error) for one in candidates for split in splits}


def _passes(families: list[list[Job]], n_images: int) -> Iterator[list[Job]]:
    """Group jobs so that their tables fit in memory. A family is divided only if it must be."""

    def size(leaves: set[Node]) -> int:
        return n_images * sum(8 * (width(leaf) + BLOCK) for leaf in leaves)  # And its distances.

    jobs: list[Job] = []
    held: set[Node] = set()
    for family in families:
        whole = {leaf for job in family for leaf in job.leaves}
        for part in [family] if size(whole) <= _MAX_TABLE_BYTES else [[job] for job in family]:
            needed = {leaf for job in part for leaf in job.leaves}
            if jobs and not needed <= held and size(held | needed) > _MAX_TABLE_BYTES:
                yield jobs
                jobs = []
                held = set()
            jobs += part
            held |= needed
    if jobs:
        yield jobs


def _batches(values: list[Any], size: int) -> Iterator[list[Any]]:
    return (values[part] for part in gen_batches(len(values), max(size, 1)))


def _is_sound(table: np.ndarray) -> bool:
    return bool(table.size and table.min() >= 0 and table.max() <= LARGEST)


def _is_plain_nn(tail: list[Any], n_train: int) -> bool:
    """Say whether the features go straight to a ChiSquareNN that has nothing to refuse."""
    if len(tail) > 1 or type(tail[0]) is not ChiSquareNN:
        return False
    try:
        tail[0]._check_params()
    except ValueError:
        return False
    return tail[0].n_neighbors <= n_train


def _n_bands(leaves: list[Node]) -> int:
    return leaves[0].step._n_bands_in()
