import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from agent.core import HIT, MISS, NO_LOOK
from agent.evidence.central import central_posterior
from agent.evidence.logbook import Logbook
from agent.evidence.posterior import MAX_CHECKPOINTS, StillPosterior, Tracker

DECLARED = [
    {"ne": 1, "headings": 4, "wall": "rebound", "leave": 0.01},
    {"s": 0.3, "sw": 0.1, "every": 3, "headings": 8, "wall": "turn", "turn": 0.02, "weight": 2},
    {"ne": 0.3, "e": 0.2, "sw": 0.5, "back": 0.6, "wall": "dodge", "leave": 0.01},
    {"n": 0.3, "back": 1, "every": 2},
]


class Holder:
    """Agent 0's logbooks and posterior."""

    def __init__(self, knowledge):
        self.books = [Logbook(knowledge.grid.cols) for _ in knowledge.sensors]
        still = knowledge.settings.motion == "still"
        self.posterior = StillPosterior(knowledge) if still else Tracker(knowledge, self.books, 0)

    def hear(self, agent, first, entries):
        self.posterior.add(agent, self.books[agent].write(first, entries))

    def replayed_steps(self, agent, first, count, now):
        self.posterior.after(now)
        before = self.posterior.predictions
        self.hear(agent, first, [(0, MISS)] * count)
        self.posterior.after(now)
        return self.posterior.predictions - before


@settings(max_examples=20)
@example(seed=1275, shape=(2, 2), wall_share=0, motion=DECLARED, rates=(0.1, 0.2))  # slides to the very edge
@given(
    seed=st.integers(0, 2**32),
    shape=st.sampled_from([(1, 7), (6, 1), (2, 2), (5, 9), (18, 17)]),
    wall_share=st.sampled_from([0, 0.25]),
    motion=st.sampled_from(["still", "unknown", DECLARED]),
    rates=st.sampled_from([(0.1, 0.2), (0.0, 0.3), (0.02, 0.0)]),
)
def test_any_order_of_arrival_gives_the_central_posterior(know, seed, shape, wall_share, motion, rates):
    draws, steps = np.random.default_rng(seed), 150
    free = draws.random(shape) >= wall_share
    free[0, 0] = True
    knowledge = know(free, motion, (rates, (0.3, 0.1), (0.05, 0.4)), draws.normal(size=free.size) * 3)
    cells = draws.choice(np.flatnonzero(free)[:12], (3, steps + 1))
    looks = draws.choice([MISS, HIT, NO_LOOK], cells.shape, p=[0.7, 0.25, 0.05])
    holder, held = Holder(knowledge), np.full(cells.shape, NO_LOOK)

    def hear(agent, first, count):
        span = slice(first, first + count)
        holder.hear(
            agent, first, list(zip(cells[agent, span].tolist(), looks[agent, span].tolist(), strict=True))
        )
        held[agent, span] = looks[agent, span]

    def check(step):
        terms = knowledge.grid, knowledge.log_prior, knowledge.sensors, knowledge.settings.motion
        assert np.abs(holder.posterior.view(step) - central_posterior(*terms, cells, held, step)).max() < 1e-9

    for step in range(1, steps + 1):
        holder.posterior.before(step)
        if step == 70:
            check(step - 1)  # between a choice and its look, with holes
        hear(0, step, 1)
        if draws.random() < 0.15:  # late, repeated, or a little early
            hear(
                int(draws.integers(1, 3)),
                int(draws.integers(1, min(step + 3, steps))),
                int(draws.integers(1, 30)),
            )
    for agent in (2, 1):
        hear(agent, 1, steps)
    check(steps)


def test_a_late_look_counts_where_the_target_was_then(know):
    holder = Holder(know(np.ones((1, 10), np.bool_), {"e": 1}))
    holder.hear(0, 1, [(0, NO_LOOK)] * 5)
    assert holder.posterior.view(5) == pytest.approx(np.array([0, 0, 0, 0, 1, 1, 1, 1, 1, 5]) / 10)
    holder.hear(1, 2, [(3, HIT)])
    assert holder.posterior.view(5) == pytest.approx(np.array([0, 0, 0, 0, 1, 1, 8, 1, 1, 5]) / 17)


@pytest.mark.parametrize("motion", ["still", "unknown", {"n": 0}])
def test_a_peak_can_grow_and_collapse_and_leave_every_cell_possible(know, motion):
    holder = Holder(know(np.ones((4, 4), np.bool_), motion, ((0.0, 0.0),)))
    holder.hear(0, 1, [(5, HIT)] * 600 + [(5, MISS)] * 700)
    for step, expected in ((600, 1), (1300, 0)) if motion != "still" else ((1300, 0),):
        belief = holder.posterior.view(step)
        assert belief[5] == pytest.approx(expected, abs=1e-6)
        assert belief.min() > 0 and belief.sum() == pytest.approx(1)


def test_a_team_in_step_replays_just_the_steps_since_its_last_contact(know):
    holder, now = Holder(know(np.ones((3, 3), np.bool_), rates=((0.1, 0.2),) * 2)), 0
    for gap in (5, 200, 1, 70, 25):
        holder.hear(0, now + 1, [(4, MISS)] * gap)
        assert holder.replayed_steps(1, now + 1, gap, now + gap) == gap
        now += gap
        assert list(holder.posterior.checkpoints) == [now]


def test_a_replay_grows_with_the_age_of_the_news_and_not_of_the_mission(know):
    steps = 25_000
    holder = Holder(know(np.ones((3, 3), np.bool_), {"e": 0.1}))
    holder.hear(0, 1, [(4, MISS)] * steps)
    for age in (1, 30, 300, 1000, 3000):
        assert age < holder.replayed_steps(1, steps - age, 1, steps) <= 6 * (age + 64)
        assert len(holder.posterior.checkpoints) <= MAX_CHECKPOINTS
