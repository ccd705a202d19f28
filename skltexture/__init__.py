"""Fast scikit-learn estimators for classifying and segmenting image texture."""

import lazy_loader

from ._stored import add_old_modules as _add_old_modules

__version__ = "0.2.0"

# The names are listed in __init__.pyi and load on first use: scikit-learn is slow to import.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


_add_old_modules()
