"""Imports go one way, and the dear ones wait until they are needed."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# Each may import only those before it.
LAYERS = (
    "__version__ text errors arrays config expressions data analysis document figures writers sections job build "
    "running api commands cli __init__ __main__"
)
NEVER = {
    "figures": {"analysis", "data"},
    "writers": {"analysis", "data"},
    "document": {"analysis", "data"},
    "sections": {"figures", "writers"},
}
HOMES = {
    "matplotlib": "figures",
    "weasyprint": "writers",
    "jinja2": "writers",
    "docx": "writers",
    "scipy.special": "analysis",
    "sqlite3": "running",
}


def imports(node, package):
    """What runs, so not what is imported for type annotations alone."""
    if isinstance(node, ast.Import):
        yield from (each.name for each in node.names)
    elif isinstance(node, ast.ImportFrom):
        base = resolve_name("." * node.level + (node.module or ""), package)
        yield from (f"{base}.{each.name}" for each in node.names)
    elif not (isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child, package)


def test_imports_go_one_way():
    order, wrong, seen = LAYERS.split(), [], 0
    for path in (ROOT / "reportgen").rglob("*.py"):
        parts = path.relative_to(ROOT).with_suffix("").parts
        for name in imports(ast.parse(path.read_text("utf-8")), ".".join(parts[:-1])):
            seen += 1
            if name.startswith("reportgen."):
                layer = name.split(".")[1]
                wrong += [(path, name)] * (
                    order.index(layer) > order.index(parts[1]) or layer in NEVER.get(parts[1], ())
                )
            wrong += [(path, name) for library, home in HOMES.items() if name.startswith(library) and parts[1] != home]
    assert seen > 500
    assert wrong == []


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--version"], {"numpy", "yaml"}),
        (["run", "--format", "json"], {"matplotlib", "jinja2", "pandas", "scipy.stats", "scipy.optimize", "pint"}),
        (
            ["run", "--format", "html"],
            {"weasyprint", "docx", "pylatexenc", "markdown_it", "matplotlib.pyplot", "pandas"},
        ),
    ],
)
def test_a_run_imports_only_what_it_uses(arguments, unwanted, tmp_path):
    if arguments[0] == "run":
        arguments = [*arguments, str(ROOT / "configs" / "cherry.yaml"), "--output", str(tmp_path)]
    script = (
        "import atexit, sys, reportgen.cli; atexit.register(lambda: print(*sys.modules)); "
        f"sys.exit(reportgen.cli.main({arguments}))"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.decode().split()
    assert "reportgen.errors" in loaded
    assert not unwanted.intersection(loaded)
