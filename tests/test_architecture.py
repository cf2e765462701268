"""The code keeps to the shape that docs/architecture.md describes."""

import ast
import inspect
import re
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import numpy as np
import pytest

from reportgen.analysis.diagnostics.table import CHECKS, WITH_OWN_CHECKS
from reportgen.analysis.fit import Estimator, MeanFunction
from reportgen.analysis.inference.covariance import Covariance
from reportgen.analysis.models.registry import ESTIMATORS
from reportgen.analysis.registry import ANALYSES
from reportgen.analysis.results import Analysis
from reportgen.config.refusals import markdown_of_refusals
from reportgen.sections.context import AnalysisWording, EstimatorWording, MeanWording
from reportgen.sections.phrasing.checks import CHECK_WORDS

ROOT = Path(__file__).parent.parent
# Each may import only those before it.
LAYERS = (
    "__version__ resources text errors breakdown arrays config expressions data analysis document figures writers "
    "sections job build running api commands cli __init__ __main__"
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
    "typst": "writers",
    "jinja2": "writers",
    "docx": "writers",
    "scipy.special": "analysis expressions",
    "sqlite3": "running",
    "flask": "commands",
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
            wrong += [
                (path, name)
                for library, home in HOMES.items()
                if name.startswith(library) and parts[1] not in home.split()
            ]
    assert seen > 500
    assert wrong == []


def modules(*folders):
    """Each one's path from the package, its tree, and the names that it imports."""
    for path in (each for folder in folders for each in sorted((ROOT / "reportgen" / folder).rglob("*.py"))):
        tree, parts = ast.parse(path.read_text("utf-8")), path.relative_to(ROOT).with_suffix("").parts
        yield "/".join(parts[1:]), tree, list(imports(tree, ".".join(parts[:-1])))


def asks_for_a_kind(node):
    """Spot `isinstance(fit, …)`, `type(fit.estimator)`, `config.model.type`, `estimator.name ==` and the like."""
    if isinstance(node, ast.Call) and ast.unparse(node.func) in ("isinstance", "type", "hasattr", "getattr", "cast"):
        subject, kinds = ast.unparse(node.args[0]), ast.unparse(node)
        is_of_a_model = re.search(r"(model|estimator|fit|covariance|summary|wording|mean)$", subject)
        return bool(is_of_a_model or re.search(r"\b(\w*Fit|Design|\w*Curve|\w+Covariance)\b", kinds))
    if isinstance(node, ast.Compare):
        return ast.unparse(node.left).endswith("estimator.name")
    return isinstance(node, ast.Attribute) and bool(
        re.search(r"model\.(type|family|method|preset)$", ast.unparse(node))
    )


@pytest.mark.parametrize(
    "code",
    [
        "isinstance(other, RobustFit)",
        "type(result.fit)",
        "config.model.type",
        "fit.estimator.name == 'robust'",
        "cast(LinearizedFit, x)",
    ],
)
def test_a_question_about_a_kind_is_spotted(code):
    assert any(map(asks_for_a_kind, ast.walk(ast.parse(code))))


def test_only_a_models_folder_asks_for_a_models_kind():
    trees = modules("analysis", "sections", "writers", "running")
    asking = {name for name, tree, _ in trees if any(map(asks_for_a_kind, ast.walk(tree)))}
    # The registry of analyses has to see which apply.
    assert {name for name in asking if "/models/" not in name} == {"analysis/registry"}


def test_the_models_know_nothing_of_checks_or_analyses():
    below = ("fit", "families", "convergence", "models", "inference", "numerics")
    for name, _, imported in modules("analysis/models", "analysis/inference", "analysis/numerics"):
        assert {each.split(".")[2] for each in imported if each.startswith("reportgen.analysis.")} <= {*below}, name


def test_no_import_runs_in_a_circle():
    """Late imports count, and so do those for annotations alone and those that a registry makes by name."""
    found = {name.replace("/", ".").removesuffix(".__init__"): (name, tree) for name, tree, _ in modules("")}
    graph = {module: set() for module in found}
    for module, (name, tree) in found.items():
        package = ".".join(["reportgen", *name.split("/")[:-1]])
        for node in (each for each in ast.walk(tree) if isinstance(each, ast.ImportFrom)):
            for imported in (each.removeprefix("reportgen.") for each in imports(node, package)):
                graph[module] |= {imported if imported in found else imported.rpartition(".")[0]} & found.keys()
    wordings = {import_module(f"reportgen.analysis.models.{name}").ESTIMATOR.name for name in ESTIMATORS}
    graph["analysis.models.registry"] |= {f"analysis.models.{name}" for name in ESTIMATORS}
    graph["analysis.registry"] |= {f"analysis.{name}" for name in ANALYSES}
    graph["analysis.diagnostics.table"] |= {f"analysis.diagnostics.models.{name}" for name in WITH_OWN_CHECKS}
    graph["sections.models.registry"] |= {f"sections.models.{name}" for name in wordings}
    graph["sections.compose"] |= {f"sections.{name}" for name in ANALYSES}
    assert {*TopologicalSorter(graph).static_order()} == found.keys()


@pytest.mark.parametrize(
    ("contract", "most"),
    [
        (MeanFunction, 7),
        (Estimator, 8),
        (Covariance, 3),
        (Analysis, 6),
        (MeanWording, 18),
        (EstimatorWording, 12),
        (AnalysisWording, 5),
    ],
)
def test_the_contracts_stay_small(contract, most):
    assert 0 < sum(inspect.isfunction(each) for name, each in vars(contract).items() if name[0] != "_") <= most


def test_only_a_covariance_chooses_the_df():
    for name, tree, _ in modules("analysis"):
        for call in (each for each in ast.walk(tree) if isinstance(each, ast.Call)):
            assert not ast.unparse(call.func).endswith("kind.startswith"), name
            if ast.unparse(call.func) == "hotelling_test":
                assert name in ("analysis/inference/covariance", "analysis/models/group_tests")


def test_an_analysis_is_its_record_its_wording_and_a_registration():
    for name in ANALYSES:
        assert import_module(f"reportgen.analysis.{name}").ANALYSIS.name == name
        assert isinstance(import_module(f"reportgen.sections.{name}").WORDING, AnalysisWording)
    wiring = [f"analysis/{each}" for each in ("pipeline", "results", "export", "limits", "key_figures")]
    wiring += [f"sections/{each}" for each in ("compose", "context", "methods")]
    for name, _, imported in modules("analysis", "sections"):
        named = {each.split(".")[2] for each in imported if re.match(r"reportgen\.(analysis|sections)\.", each)}
        assert name not in wiring or named.isdisjoint(ANALYSES), name


def test_a_check_is_a_function_a_row_of_the_table_and_its_words():
    replaced = [import_module(f"reportgen.analysis.diagnostics.models.{name}").CHECKS for name in WITH_OWN_CHECKS]
    assert CHECKS.keys() == CHECK_WORDS.keys() >= {name for each in replaced for name in each}
    for name, rule in CHECKS.items():
        assert rule.function or any(each.get(name) for each in replaced), name
        assert rule.is_cause == bool(CHECK_WORDS[name].follows), name


def test_the_list_of_checks_is_built_in_one_place():
    def writes_checks(node):
        is_stored = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and node.attr == "checks"
        return is_stored or (isinstance(node, ast.Call) and bool(re.search(r"\.checks\.\w+$", ast.unparse(node.func))))

    writers = [name for name, tree, _ in modules("analysis", "sections") if any(map(writes_checks, ast.walk(tree)))]
    assert writers == ["analysis/diagnostics/table"]


def test_combinations_are_refused_by_the_table_that_the_manual_shows():
    assert markdown_of_refusals() in (ROOT / "docs" / "config.md").read_text("utf-8")
    for name, tree, _ in modules(""):
        texts = (
            each.value for each in ast.walk(tree) if isinstance(each, ast.Constant) and isinstance(each.value, str)
        )
        refusing = [each for each in texts if re.search(r"cannot be combined[:.]|one or the other\.", each)]
        assert not refusing or name == "config/refusals", name


def test_an_estimator_is_its_arithmetic_its_wording_and_a_registration():
    for name in ESTIMATORS:
        wording = import_module(f"reportgen.analysis.models.{name}").ESTIMATOR.name
        assert isinstance(import_module(f"reportgen.sections.models.{wording}").WORDING, EstimatorWording)


def test_intervals_are_made_in_one_place():
    users = {name for name, _, imported in modules("") for each in imported if each.endswith(".critical_value")}
    assert users <= {"analysis/inference/estimates"}


def test_sections_compute_nothing():
    """They read the records, and ask `plotdata` for the rest. Only a model's own wording may ask that model."""
    for name, _, imported in modules("sections"):
        functions = [each for each in imported if re.search(r"\.analysis\.(?!plotdata).*\.[a-z_]+$", each)]
        assert functions == [] or name.startswith(("sections/models/", "sections/agreement")), name


def test_no_type_is_defined_twice():
    types = Counter(node.name for _, tree, _ in modules("") for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name in types if types[name] > 1] == []


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--version"], {"numpy", "yaml"}),
        (["run", "--format", "json"], {"matplotlib", "jinja2", "pandas", "scipy.stats", "scipy.optimize"}),
        (
            ["run", "--format", "html"],
            {"weasyprint", "typst", "docx", "pylatexenc", "markdown_it", "matplotlib.pyplot", "pandas", "flask"},
        ),
    ],
)
def test_a_run_imports_only_what_it_uses(arguments, unwanted, tmp_path):
    if arguments[0] == "run":
        arguments = [*arguments, str(ROOT / "configs" / "cherry.yaml"), "--output", str(tmp_path)]
    assert not unwanted.intersection(imported_by(arguments))


def test_a_sound_line_imports_no_other_model_and_no_axes(tmp_path):
    x, noise = np.random.default_rng(1).normal(size=(2, 30))
    np.savetxt(tmp_path / "line.csv", np.column_stack([x, x + noise]), "%.3f", ",", header="x,y", comments="")
    (tmp_path / "line.yaml").write_text("data: line.csv\nx: x\ny: y\n")
    loaded = imported_by(["run", str(tmp_path / "line.yaml"), "--format", "html"])
    own = [f"analysis.models.{each}" for each in ("means.curve", "means.searches", "likelihood", "pairs", "shared")]
    own += [f"sections.{each}" for each in ("models.curve", "models.linked", "teaching", *ANALYSES)]
    own += [f"analysis.{each}" for each in ANALYSES]
    assert not {"matplotlib.figure", *(f"reportgen.{each}" for each in own)}.intersection(loaded)


def test_the_command_can_start_its_typesetter_before_numpy_loads():
    script = "import sys, reportgen.commands.run; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def imported_by(arguments):
    script = (
        "import atexit, sys, reportgen.cli; atexit.register(lambda: print(*sys.modules)); "
        f"sys.exit(reportgen.cli.main({arguments}))"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.decode().split()
    assert "reportgen.errors" in loaded
    return loaded
