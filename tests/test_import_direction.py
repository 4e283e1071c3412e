"""Imports run one way between the layers of the package, `lazy` and local imports included."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# A layer may import only itself and the layers below it.
LAYERS = [
    {"warm_up"},
    {"widgets"},
    {"plots"},
    {"experiments"},
    {"images", "sklearn"},
    {"learning"},
    {"solvers"},
    {"compiled"},
    {"jit"},
    {"problem"},
    {"dictionaries", "priors", "solution"},
    {"_operators"},
    {"core"},
]
LAYER_INDICES = {name: index for index, layer in enumerate(LAYERS) for name in layer}


def get_module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


MODULE_PATHS = {get_module_name(path): path for path in (ROOT / "pursuitlib").rglob("*.py")}


def list_imports(module):
    """Return the absolute name of everything that `module` imports, at any depth of its code."""
    path = MODULE_PATHS[module]
    package = get_module_name(path.with_name("__init__.py"))
    names = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                submodule = f"{source}.{alias.name}"
                names.add(submodule if submodule in MODULE_PATHS else source)
    return names


IMPORTS = {module: list_imports(module) for module in MODULE_PATHS}
INTERNAL_IMPORTS = {module: names & MODULE_PATHS.keys() for module, names in IMPORTS.items()}


def get_component(module):
    """Return the top-level package or module of pursuitlib that holds `module`."""
    return module.partition(".")[2].partition(".")[0]


def find_importers(component):
    return {
        get_component(module)
        for module, names in INTERNAL_IMPORTS.items()
        if component in map(get_component, names)
    } - {component}


def test_imports_point_to_lower_layers():
    layer_indices = LAYER_INDICES | {"": 0}  # The package's __init__ is in the top layer.
    violations = [
        f"{module} imports {name}"
        for module, names in INTERNAL_IMPORTS.items()
        for name in names
        if layer_indices[get_component(name)] < layer_indices[get_component(module)]
    ]
    assert violations == []


def test_modules_have_no_import_cycle():
    order = list(TopologicalSorter(INTERNAL_IMPORTS).static_order())  # Raises CycleError.
    assert set(order) == set(MODULE_PATHS)


@pytest.mark.parametrize(
    ("component", "expected"), [("compiled", {"solvers"}), ("jit", {"compiled", "images"})]
)
def test_accelerator_has_only_its_designated_importers(component, expected):
    assert find_importers(component) == expected


def test_only_jit_imports_the_internals_of_numba():
    importers = {
        get_component(module)
        for module, names in IMPORTS.items()
        if any(name.startswith(("numba.", "llvmlite")) for name in names)
    }
    assert importers == {"jit"}


def test_package_import_loads_no_heavy_dependency():
    script = "import sys, pursuitlib; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert "pursuitlib.solvers.loop" in loaded
    assert {"numba", "matplotlib", "ipywidgets", "sklearn"} & set(loaded) == set()
