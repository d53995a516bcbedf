"""What is read from a method's source is what importing it gives."""

import inspect
import subprocess
import sys

import pytest
from sklearn.utils import get_tags

from lithier.config.declarations import arguments_of, description_of
from lithier.registry import METHODS, on_axis

HEAVY_IMPORTS = """
import sys
from lithier.cli import main
main(sys.argv[1:], standalone_mode=False)
print("imported:", *sorted({"sklearn", "numba", "matplotlib"}.intersection(sys.modules)))
"""


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.target)
def test_a_method_has_the_arguments_and_the_description_of_its_code(method):
    code = method.load()
    parameters = inspect.signature(code, eval_str=True).parameters
    expected = [
        (name, (each.annotation, ... if each.default is each.empty else each.default))
        for name, each in parameters.items()
    ]
    assert list(arguments_of(method).items()) == expected
    assert description_of(method).split() == code.__doc__.partition("\n\n")[0].split()


@pytest.mark.parametrize("name", on_axis("classifier"))
def test_no_classifier_of_the_registry_takes_texts(name):
    assert get_tags(on_axis("classifier")[name].load()()).input_tags.two_d_array


@pytest.mark.parametrize("command", ["list", "run demo mhcc --dry-run"])
def test_a_command_that_runs_no_cell_imports_no_method(command):
    printed = subprocess.check_output([sys.executable, "-c", HEAVY_IMPORTS, *command.split()])
    assert printed.splitlines()[-1] == b"imported:"
