from ._chi2 import chi2_distances as chi2_distances
from ._neighbors import ChiSquareNN as ChiSquareNN
from ._recommended import TextureClassifier as TextureClassifier
from ._recommended import TextureFeatures as TextureFeatures
from ._recommended import make_texture_classifier as make_texture_classifier
from ._ridge import KernelRidgeClassifier as KernelRidgeClassifier
from ._scaling import BlockScaler as BlockScaler
from ._views import AlteredView as AlteredView
