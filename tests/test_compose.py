import pickle

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline

from skltexture import ImagePreprocessor, Preprocessed, VarianceLBPHistogram, make_vsbemd_lbp
from skltexture._operators.label_maps import follow_image


def test_it_answers_as_a_pipeline_with_the_same_first_step(tiles):
    images, names = tiles
    model = Preprocessed(make_vsbemd_lbp(), crop=(0, 4, 2, 0), scale=0.8)
    assert is_classifier(model) and not hasattr(model, "transform")
    with pytest.raises(NotFittedError):
        model.predict(images)
    model = pickle.loads(pickle.dumps(model.fit(images[::2], names[::2])))
    plain = make_pipeline(ImagePreprocessor((0, 4, 2, 0), scale=0.8), make_vsbemd_lbp())
    plain.fit(images[::2], names[::2])
    assert_array_equal(model.predict_proba(images), plain.predict_proba(images))
    assert model.score(images, names) == plain.score(images, names)
    assert_array_equal(model.classes_, plain.classes_)


def test_the_scale_can_be_searched(tiles):
    search = GridSearchCV(Preprocessed(make_vsbemd_lbp()), {"scale": [0.2, 1]}, cv=2).fit(*tiles)
    assert search.best_params_ == {"scale": 1}


def test_routed_weights_reach_the_estimator(tiles):
    images, names = tiles
    with sklearn.config_context(enable_metadata_routing=True):
        ridge = RidgeClassifier().set_fit_request(sample_weight=True)
        steps = VarianceLBPHistogram(), ridge.set_score_request(sample_weight=True)
        params = {"sample_weight": 1.0 * (names == "grass")}
        model = Preprocessed(make_pipeline(*steps), crop=2)
        scores = cross_validate(model, images, names, params=params, cv=2)["test_score"]
        model.fit(images, names, **params)
    assert list(scores) == [1, 1] and set(model.predict(images)) == {"grass"}


@pytest.mark.parametrize("scale", [0.3, 1, 1.7])
def test_labels_stay_in_register_with_their_image(scale):
    preprocessor = ImagePreprocessor((0.1, 3, 0, 7), scale=scale)
    for positions in np.indices((50, 61)):
        rescaled = preprocessor.transform([positions * 1.0])[0]
        assert abs(follow_image(positions, preprocessor) - rescaled)[1:-1, 1:-1].max() < 0.6
