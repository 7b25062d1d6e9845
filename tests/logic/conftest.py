import pytest


@pytest.fixture(params=["cudd", "oxidd"], scope="module")
def each_bdd_library(request):
    """Where there is no CUDD, both runs use OxiDD."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ESTEREL_BDD", request.param)
        yield
