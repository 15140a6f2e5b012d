"""Read one of our modules as its definitions, without their prose, and the names that they use."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name

from cbirbook import sources

#: The name under which a module keeps the statements that define nothing, and may change anything.
LOOSE = "<loose>"


@cache
def parse(module: str) -> tuple[dict[str, list[ast.stmt]], dict[str, list[str]]]:
    """For each name in a module, the statements that define it, and what it is imported from."""
    path = sources.FILES[module]
    if sources.is_edited(module):
        return {}, {}  # it may not even parse, and `fingerprint` will give no hash
    tree = ast.parse(path.read_bytes())
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    definitions, imports = defaultdict(list), defaultdict(list)
    for node in ast.walk(tree):
        _drop_prose(node)
        for name, target in _imported(node, package):
            imports[name].append(target)
    for statement in tree.body:
        for name in _defined(statement):
            definitions[name].append(statement)
    return dict(definitions), dict(imports)


def _drop_prose(node: ast.AST) -> None:
    match node:
        case ast.Module() | ast.ClassDef() | ast.FunctionDef() if ast.get_docstring(node):
            del node.body[0]
        case ast.Raise(exc=ast.Call() as error):
            error.args = []
        case ast.Call(func=ast.Name("fitting" | "querying")):
            del node.args[1:]


def _imported(node: ast.AST, package: str) -> Iterator[tuple[str, str]]:
    if isinstance(node, ast.Import):
        for alias in node.names:
            top = alias.name.partition(".")[0]
            yield (alias.asname, alias.name) if alias.asname else (top, top)
    if isinstance(node, ast.ImportFrom):
        source = resolve_name("." * node.level + (node.module or ""), package)
        for alias in node.names:
            if alias.name == "*":
                yield LOOSE, source
            else:
                yield alias.asname or alias.name, f"{source}.{alias.name}"


def _defined(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.Import() | ast.ImportFrom():
            return []
        case ast.FunctionDef(name) | ast.ClassDef(name):
            return [name]
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return [name]
    return [LOOSE]


def uses(node: ast.AST) -> Iterator[str]:
    """The names, such as ``features.root``, that some code reads."""
    if isinstance(node, ast.Name | ast.Attribute):
        name = ast.unparse(node)
        if all(part.isidentifier() for part in name.split(".")):
            yield name
            return
    for child in ast.iter_child_nodes(node):
        yield from uses(child)
