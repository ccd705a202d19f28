import ast
import importlib
import os
import subprocess
import sys
from pathlib import Path

import skltexture

PACKAGE = Path(skltexture.__file__).parent
LAYERS = [
    {"_checks", "_columns", "_stored"},
    {"_input"},
    {"_running"},
    {"_operators"},
    {"_prepare"},
    {"_base"},
    {"_description"},
    {"preprocessing", "decomposition", "pipeline"},
    {"descriptors", "compose"},
    {"classification", "datasets"},
    {"segmentation", "defects"},
    {"recipes"},
    {"model_selection"},
    {"plot"},
    {"cli"},
    {"__main__"},
]
SHARED_FOLDERS = {"_input", "_running", "_operators", "_prepare", "_description"}


def run(code, folder=None, **variables):
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | variables
    return subprocess.check_output([sys.executable, "-c", code], cwd=folder, env=environment)


def imports_between_parts():
    """Yield each file, its part of the package, and the dotted path of what it takes elsewhere."""
    for file in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        parts = file.relative_to(PACKAGE).with_suffix("").parts
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts) and node.module:
                for alias in node.names:
                    yield file, parts[0], [*node.module.split("."), alias.name]


def test_imports_run_one_way():
    layer = {name: height for height, names in enumerate(LAYERS) for name in names}
    for file, part, path in imports_between_parts():
        assert layer[path[0]] < layer[part], (file, path)


def test_no_part_reaches_into_another():
    for file, _, (part, *rest) in imports_between_parts():
        assert not any(name.startswith("_") for name in rest), (file, part, rest)
        if not part.startswith("_"):
            assert rest[0] in importlib.import_module(f"skltexture.{part}").__all__, (file, rest)


def test_few_private_modules_lie_in_the_root():
    private = {file.stem for file in PACKAGE.glob("_[a-z]*")}
    assert private == {"_base", "_checks", "_columns", "_stored"} | SHARED_FOLDERS


def test_importing_loads_nothing_heavy():
    code = "import sys, skltexture; print({'sklearn', 'numba'} & set(sys.modules))"
    assert run(code).strip() == b"set()"


def test_runs_where_no_folder_is_writable(tmp_path):
    # A file in each folder's place blocks it even for a user whom permissions do not bind.
    for file in PACKAGE.rglob("*.py*"):
        if "__pycache__" not in file.parts:
            copy = tmp_path / file.relative_to(PACKAGE.parent)
            copy.parent.mkdir(exist_ok=True)
            copy.write_bytes(file.read_bytes())
            (copy.parent / "__pycache__").touch()
    home = str(tmp_path / "skltexture" / "__pycache__")
    code = "import skltexture as s; print(s.__file__, s.chi2_distances([[1, 0], [0, 1]])[0, 1])"
    output = run(code, tmp_path, HOME=home, XDG_CACHE_HOME=home).decode()
    assert output.split() == [str(tmp_path / "skltexture" / "__init__.py"), "2.0"]
    assert not list(tmp_path.rglob("*.nbi"))


def test_a_kernel_sees_a_change_to_one_that_it_imports(tmp_path):
    header = "from skltexture._operators.jit import inline, kernel\n"
    (tmp_path / "outer.py").write_text(f"{header}from inner import g\n@kernel\ndef f(): return g()")
    for value in b"1", b"22":
        (tmp_path / "inner.py").write_text(f"{header}@inline\ndef g(): return {int(value)}")
        assert run("import outer; print(outer.f())", tmp_path).strip() == value


def test_without_the_network_extra_nothing_needs_it_and_asking_names_it():
    code = """
import sys
sys.modules["timm"] = None
import skltexture
[getattr(skltexture, name) for name in skltexture.__all__]
try:
    skltexture.NetworkFeatures().fit([[[0] * 9] * 9])
except ImportError as error:
    print(error)
print("torch" in sys.modules)
"""
    assert run(code).split()[-2:] == [b'".[network]"', b"False"]
