"""`lint-imports` keeps the layers apart. It does not see circles inside one."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions, for type checking and through an `__init__.py` all count."""
    graph = grimp.build_graph("tnsearch", cache_dir=None)
    modules = graph.modules - {"tnsearch"}  # which imports each public name on first use
    imports = {module: graph.find_modules_directly_imported_by(module) for module in modules}
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))
