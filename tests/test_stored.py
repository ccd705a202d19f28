"""Models that a release has stored open, and give the answers that they gave then."""

import pickle
import pickletools
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, clone

import skltexture
from skltexture import _stored
from skltexture.datasets import make_mosaic
from tests.stored.answers import answers

FOLDER = Path(__file__).parent / "stored"
FILES = sorted(FOLDER.glob("format*/*.joblib"))

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def as_parameter(file):
    marks = [pytest.mark.network] if file.stem.startswith("network") else []
    return pytest.param(file, marks=marks, id=f"{file.parent.name}/{file.stem}")


@pytest.fixture(params=list(map(as_parameter, FILES)))
def file(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # One model has a cache.
    return request.param


def assert_answers_hold(model, file):
    with (
        np.load(file.parent / "answers.npz") as stored,
        np.load(file.parent / "inputs.npz") as data,
    ):
        keys = [key.split() for key in stored if key.split()[0] == file.stem]
        found = answers(model, data[keys[0][1]], [method for *_, method in keys])
        for key in keys:
            answer = found[key[2]]
            expected = stored[" ".join(key)]
            # Processors round differently, which moves a pixel here and there to another label.
            if expected.dtype.kind == "f":
                assert_array_equal(np.isnan(answer), np.isnan(expected))
                assert np.nansum(abs(answer - expected)) <= 1e-3 * np.nansum(abs(expected)), key
            elif expected.size > 1000:
                assert np.mean(answer == expected) > 0.999, key
            else:
                assert_array_equal(answer, expected)


def test_a_stored_model_gives_its_answers(file):
    model = joblib.load(file)
    assert_answers_hold(model, file)
    assert_answers_hold(pickle.loads(pickle.dumps(model)), file)
    if isinstance(model, BaseEstimator):
        assert repr(clone(model)) == repr(model)


@pytest.mark.parametrize("file", sorted(FOLDER.glob("data_range/*")), ids=lambda file: file.stem)
def test_fit_many_with_a_data_range_answers_as_a_new_fit_does(file):
    """Format 1 divided by white twice, and is mended. Format 0 was right, and stays so."""
    kinds = ["sand", "weave", "pebbles"]
    images = [make_mosaic(3, textures=kinds, shape=(128, 128), random_state=n)[0] for n in (0, 1)]
    old = joblib.load(file)
    new = clone(old).fit_many(images)
    assert len(np.unique(old.predict(images[0]))) == 3
    assert skltexture.segmentation_accuracy(new.predict(images[0]), old.predict(images[0])) > 0.97


def test_a_new_pickle_names_nothing_private(file):
    operations = pickletools.genops(pickle.dumps(joblib.load(file), protocol=2))
    named = {argument for operation, argument, _ in operations if operation.name == "GLOBAL"}
    assert {name for name in named if "skltexture" in name} == {"skltexture restore_estimator"}


def test_the_newest_set_holds_every_estimator():
    files = (FOLDER / f"format{_stored.FORMAT}").glob("*.joblib")
    data = b"".join(pickle.dumps(joblib.load(file)) for file in files)
    values = {name: getattr(skltexture, name) for name in skltexture.__all__}
    kinds = {name: value for name, value in values.items() if isinstance(value, type)}
    estimators = {name for name, kind in kinds.items() if issubclass(kind, BaseEstimator)}
    assert all(issubclass(kinds[name], _stored.Stored) for name in estimators)
    missing = {name for name in estimators if name.encode() not in data}
    assert missing == {"Descriptor"}  # A base class.


def test_an_old_model_opens_before_the_package_is_imported():
    code = "import sys, joblib; print(type(joblib.load(sys.argv[1])).__name__)"
    file = FOLDER / "format0" / "TextureFeatures.joblib"
    assert subprocess.check_output([sys.executable, "-c", code, file]).strip() == b"TextureFeatures"


class OwnLBP(skltexture.VarianceLBPHistogram):
    pass


def test_a_subclass_stays_itself(gravel):
    model = OwnLBP(normalize="l1").fit([gravel])
    restored = pickle.loads(pickle.dumps(model))
    assert type(restored) is OwnLBP
    assert_allclose(restored.transform([gravel]), model.transform([gravel]))


@pytest.mark.parametrize("kind", [skltexture.ChiSquareNN, OwnLBP])
def test_a_later_format_is_refused(kind, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(_stored, "FORMAT", _stored.FORMAT + 1)
        data = pickle.dumps(kind())
    with pytest.raises(ValueError, match="Upgrade skltexture"):
        pickle.loads(data)
