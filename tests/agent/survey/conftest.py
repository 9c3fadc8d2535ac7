import pytest

import beliefgate


@pytest.fixture
def scenario():
    """The paper's setup on 4×4 cells with three agents, and any other dotted keys."""
    small = {"world.size": 4, "agents": 3, "steps": 4000, "survey.interesting": 3}
    return lambda values=None: beliefgate.load_scenario("survey", small | (values or {}))


@pytest.fixture
def survey(scenario):
    return lambda values=None: beliefgate.run(scenario(values), in_process=True)
