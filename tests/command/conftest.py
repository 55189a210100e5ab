import pytest
from harness import SHARED, Case


@pytest.fixture
def case(tmp_path):
    return Case(tmp_path)


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the data sets in ../shared")
    return SHARED
