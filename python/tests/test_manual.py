"""The examples in the docstrings, the manual and the README run as written."""

import doctest
import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import lanesolve as la

ROOT = Path(__file__).parents[2]
PAGES = [
    str(page.relative_to(ROOT))
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```py" in page.read_text()
]
OURS = [name for name in la.__all__ if getattr(la, name).__module__.startswith("lanesolve")]


def failures(text, name):
    test = doctest.DocTestParser().get_doctest(text, {"np": np, "la": la}, name, name, 0)
    return doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test)


@pytest.mark.parametrize("name", OURS)
def test_docstring(name):
    item = getattr(la, name)
    failed, attempted = failures(inspect.getdoc(item), name)
    assert failed == 0
    assert attempted > 0 or not inspect.isfunction(item), "every function has an example"


def test_the_package_docstring():
    assert failures(la.__doc__, "lanesolve") == (0, 2)


@pytest.mark.parametrize("page", PAGES)
def test_page(page):
    blocks = re.findall(r"^```(python|pycon)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    assert blocks
    for language, text in blocks:
        if language == "pycon":
            assert failures(text, page).failed == 0
        else:
            exec(text, {})
