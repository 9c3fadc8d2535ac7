"""Whole missions, checked step by step against the paper."""

import math

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from agent.core import NO_LOOK
from agent.draws import stream_key, uniform
from beliefgate.results.survey import first_labels


def distances(sources, targets, cols):
    (from_rows, from_cols), (rows, to_cols) = np.divmod(sources, cols), np.divmod(targets, cols)
    return abs(from_rows[:, None] - rows) + abs(from_cols[:, None] - to_cols)


def trails(result):
    return (result.history.trail[name][:, : result.steps + 1].T for name in ("cell", "look"))


@pytest.mark.parametrize(
    ("share", "netem"), [(0.0, ""), (0.3, ""), (1.0, ""), (0.3, "loss 5% duplicate 20%")]
)
def test_a_connected_team_runs_the_papers_algorithm(survey, share, netem):
    values = {"survey.bound": "paper", "survey.bandit_share": share, "link.netem": netem}
    result = survey(values | {"world.size": [3, 4], "agents": 4})
    cells, seen = trails(result)
    looks, hits, labelled_at = np.zeros(12), np.zeros(12), np.zeros(12, int)
    for step in range(1, result.steps + 1):
        here, there = cells[step], cells[min(step + 1, result.steps)]
        assert len(set(here)) == 4
        assert np.array_equal(seen[step] == NO_LOOK, labelled_at[here] > 0)
        looks[here] += seen[step] != NO_LOOK
        hits[here] += seen[step] == 1
        some = np.maximum(looks, 1)
        radius = 2 * np.sqrt((2 * np.log(np.log2(2 * some)) + math.log(12 * 12 / 0.001)) / (2 * some))
        labelled_at[(labelled_at == 0) & (abs(hits / some - 0.5) + 0.001 >= radius)] = step
        wanted, visited = np.flatnonzero(labelled_at == 0), there[labelled_at[there] == 0]
        assert len(visited) == min(4, len(wanted))
        if uniform(stream_key(1, "coin"), step + 1) < share:
            score = np.where(looks > 0, hits / some + radius, np.inf)
            assert np.allclose(np.sort(score[visited]), np.sort(score[wanted])[len(wanted) - len(visited) :])
            wanted = visited
        costs = distances(here, wanted, 4)
        assert distances(here, there, 4).trace() == costs[linear_sum_assignment(costs)].sum()
    assert np.array_equal(np.minimum(*first_labels(result.history, 12)), labelled_at)
    assert result.finish_step == result.steps == labelled_at.max()


def test_the_coin_trades_cost_for_priority(survey):
    thrifty, mixed, eager = (
        survey({"world.size": 6, "survey.bandit_share": share}) for share in (0.0, 0.3, 1.0)
    )
    assert thrifty.cost < mixed.cost < eager.cost
    assert max(mixed.priority_step, eager.priority_step) < thrifty.priority_step


def test_the_sweep_doubles_its_dwell_on_a_fixed_path(survey):
    cells, _ = trails(
        survey({"survey.strategy": "sweep", "agents": 1, "world.size": [2, 3], "world.starts": [[0, 0]]})
    )
    snake = [0, 1, 2, 5, 4, 3]
    assert cells[1:43, 0].tolist() == [*snake, *np.repeat(snake[::-1], 2), *np.repeat(snake, 4)]


@pytest.mark.parametrize(
    "values", [{}, {"agents": 12}, {"survey.strategy": "sweep"}, {"survey.bandit_share": 1.0}]
)
def test_walkers_move_one_cell_and_never_meet(survey, values):
    result = survey({"survey.one_cell_a_step": True} | values)
    cells, _ = trails(result)
    assert abs(np.diff(result.paths, axis=1)).sum(axis=2).max() == 1
    assert all(len(set(step)) == result.agents for step in cells[1:])
    assert result.finish_step == result.steps


def test_pooling_puts_the_whole_team_on_the_last_cell(survey):
    hard = {"world.size": 3, "agents": 5, "survey.interesting": 1, "survey.high": 0.62, "survey.low": 0.0}
    apart, pooled = survey(hard), survey(hard | {"survey.pooling": True})
    assert [(list(trails(result))[1][-1] != NO_LOOK).sum() for result in (apart, pooled)] == [1, 5]
    assert pooled.finish_step < apart.finish_step / 2


def test_agents_keep_to_their_own_shares_in_a_blackout(survey):
    result = survey({"link.mean_gap": 1e9, "agents": 4})
    cells, _ = trails(result)
    assert (cells[2:100] // 4 == np.arange(4)).all()
    assert result.finish_step == result.steps < 4000  # each went on to the others' cells
    assert result.radio_bytes == 0
