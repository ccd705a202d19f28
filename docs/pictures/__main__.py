"""Redraw every picture of the manual: ``python -m docs.pictures [FOLDER]``."""

import importlib
import pkgutil
import sys
from pathlib import Path

import matplotlib

matplotlib.use("agg")
here = Path(__file__).parent
folder = Path(sys.argv[1]) if len(sys.argv) > 1 else here.parent / "images"
folder.mkdir(parents=True, exist_ok=True)
for module in pkgutil.iter_modules([str(here)]):
    if module.name != "__main__":
        importlib.import_module(f"{__package__}.{module.name}").draw(folder)
