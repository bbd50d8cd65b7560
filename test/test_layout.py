"""The package's import rules, checked on its syntax trees."""

import ast
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parents[1]
PACKAGE = "mdl_segmentation"
# A module may import from its own layer and from later ones. The longest matching prefix counts.
LAYERS = [
    ["__main__"],
    ["cli"],
    ["ros"],
    ["batch"],
    ["io"],
    ["visualization"],
    ["synthetic"],
    [""],  # the package's own exports
    ["segmenter", "result", "preprocessing"],
    ["scene"],
    ["silhouette"],
    ["core"],
    ["core.labeling"],
    ["core.search"],
    ["core.models"],
    ["core.statistics"],
    ["core.parts", "core.description"],
    ["camera"],
    ["config"],
    ["numeric"],
    ["requirements"],
]
RANKS = {prefix: rank for rank, prefixes in enumerate(LAYERS) for prefix in prefixes}
ROSDEP_KEYS = {
    "cv2": "python3-opencv",
    "llvmlite": "python3-numba",
    "numba": "python3-numba",
    "numpy": "python3-numpy",
    "PIL": "python3-pil",
    "scipy": "python3-scipy",
    "yaml": "python3-yaml",
}
# Those of the `bag` and `dask` extras, and their dependencies.
EXTRA_MODULES = {"rosbags", "tqdm", "dask", "distributed", "lz4", "zstandard", "backports", "apsw"}
OPTIONAL_IMPORT = (f"{PACKAGE}.io.messages.color", "cv_bridge")  # works without it too
NUMBA_INTERNALS = ("llvmlite", "numba.core", "numba.np", "numba.cpython", "numba.extending")
PUBLIC_NUMBA_MODULES = ("numba.core.event",)


def get_module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


PATHS = {get_module_name(path): path for path in sorted((ROOT / PACKAGE).rglob("*.py"))}


def list_imports(path):
    """Absolute dotted names of all imports, including those in functions and for type checking."""
    package = ".".join(path.relative_to(ROOT).parts[:-1])
    names = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names.update(f"{base}.{alias.name}" for alias in node.names)
    return names


IMPORTS = {module: list_imports(path) for module, path in PATHS.items()}
DEPENDENCIES = {
    module: {name if name in PATHS else name.rpartition(".")[0] for name in names} & set(PATHS)
    for module, names in IMPORTS.items()
}


def get_rank(module):
    parts = module.split(".")[1:]
    assert not parts or parts[0] in RANKS, f"{module} is in no layer"
    return RANKS.get(".".join(parts[:2]), RANKS["".join(parts[:1])])


def select_third_party_modules(names):
    # `compression` is in the standard library from Python 3.14 on.
    standard_modules = {*sys.stdlib_module_names, "compression"}
    return {name.partition(".")[0] for name in names} - standard_modules - {PACKAGE}


def test_no_module_imports_from_an_earlier_layer():
    upward_imports = [
        f"{module} imports {dependency}"
        for module, dependencies in DEPENDENCIES.items()
        for dependency in sorted(dependencies)
        if get_rank(dependency) < get_rank(module)
    ]
    assert upward_imports == []


def test_imports_have_no_cycle():
    assert set(TopologicalSorter(DEPENDENCIES).static_order()) == set(PATHS)


def test_only_the_ros_package_imports_ros():
    other_imports = [
        f"{module} imports {name}"
        for module, names in IMPORTS.items()
        for name in select_third_party_modules(names) - set(ROSDEP_KEYS) - EXTRA_MODULES
        if not module.startswith(f"{PACKAGE}.ros.") and (module, name) != OPTIONAL_IMPORT
    ]
    assert other_imports == []


def test_only_jit_and_simd_import_numba_internals():
    importers = {
        module
        for module, names in IMPORTS.items()
        for name in names
        if name.startswith(NUMBA_INTERNALS) and not name.startswith(PUBLIC_NUMBA_MODULES)
    }
    expected = ("jit", "jit.compiler", "jit.lowering", "simd")
    assert importers == {f"{PACKAGE}.numeric.{name}" for name in expected}


def test_package_xml_declares_every_import():
    names = set().union(*IMPORTS.values(), *map(list_imports, (ROOT / "launch").glob("*.py")))

    required = {
        ROSDEP_KEYS.get(name, name) for name in select_third_party_modules(names) - EXTRA_MODULES
    }
    declared = {item.text for item in ElementTree.parse(ROOT / "package.xml").iter("exec_depend")}
    assert required - declared == set()
