import ast
from pathlib import Path

import pytest

import cbirbook
from cbirbook import experiments
from cbirbook.experiments import notebooks

LIBRARY = Path(cbirbook.__file__).parent
METHODS = ["signatures", "manifold", "voting", "graphwords", "matching", "reranking"]
LAYERS = [
    ["__init__", "sources", "locations", "files", "progress", "parallel", "numerics"],
    ["outputs", "kernels"],
    ["images", "metrics", "vocabulary"],
    ["datasets", "features"],
    METHODS,
    ["retrieval"],
    ["experiments"],
    ["search"],
    ["plots"],
    ["chapters"],
    ["listing", "cli", "__main__"],
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}


@pytest.mark.parametrize("part", DEPTH)
def test_imports_go_one_way(part):
    imported = set()
    for path in [*LIBRARY.glob(f"{part}.py"), *LIBRARY.glob(f"{part}/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("cbirbook"):
                imported |= {f"{node.module}.{alias.name}".split(".")[1] for alias in node.names}
    others = imported - {part, "__version__"}
    assert all(DEPTH[name] <= DEPTH[part] for name in others)
    assert part not in METHODS or not others & set(METHODS)


def test_every_part_has_its_layer():
    parts = {
        path.relative_to(LIBRARY).parts[0].removesuffix(".py") for path in LIBRARY.rglob("*.py")
    }
    assert parts == set(DEPTH)


@pytest.mark.parametrize("part", ["experiments", "search"])
def test_no_method_and_no_chapter_is_known_by_name(part):
    """Only the table names methods, and `index` its default."""
    names = {*experiments.METHODS, *notebooks.chapters()}
    found = [
        (path.name, node.value)
        for path in sorted((LIBRARY / part).rglob("*.py"))
        if path.name != "methods.py"
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant) and node.value in names
    ]
    assert found == ([("building.py", "best")] if part == "search" else [])
