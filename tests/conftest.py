import gc
import os
from pathlib import Path

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keep the garbage collector off the imported modules, or it would search them repeatedly."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(scope="session")
def public_data():
    """The folder of public benchmarks, format files and photographs, which we may not ship."""
    folder = os.environ.get("MILCORE_TEST_DATA")
    if not folder:
        pytest.skip("MILCORE_TEST_DATA is unset, so the public test data is not available")
    return Path(folder)


@pytest.fixture(autouse=True, scope="session")
def no_real_library(tmp_path_factory):
    """No test may reach the library of whoever runs it."""
    os.environ["MILCORE_HOME"] = str(tmp_path_factory.mktemp("home"))
