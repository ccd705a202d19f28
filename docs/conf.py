"""Build the manual with ``sphinx-build -W docs docs/_build``."""

import skltexture

project = "skltexture"
author = "the skltexture developers"
copyright = f"2027, {author}"
release = skltexture.__version__

extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "_templates", "examples"]
templates_path = ["_templates"]
html_theme = "furo"
myst_heading_anchors = 3
default_role = "py:obj"
autodoc_typehints = "none"
napoleon_use_ivar = True
napoleon_use_rtype = False
sphinx_gallery_conf = {
    "examples_dirs": "examples",
    "gallery_dirs": "gallery",
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "write_computation_times": False,
}
