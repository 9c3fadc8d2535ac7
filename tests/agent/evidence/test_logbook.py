import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core import AWAY, MISS
from agent.evidence.logbook import ABSENT, Logbook

COLS, STEPS = 9, 150


def history(draws):
    """By step: mostly moves, with some jumps, absences and failed looks."""
    entries, cell = [None], 400
    for _ in range(STEPS):
        cell = draws.randrange(300, 600) if draws.random() < 0.03 else cell + draws.choice((-9, -1, 0, 1, 10))
        entries.append(ABSENT if draws.random() < 0.03 else (abs(cell), draws.randrange(3)))
    return entries


@given(st.integers(), st.lists(st.tuples(st.integers(1, STEPS), st.integers(1, 70)), max_size=10))
def test_it_holds_what_was_written_in_any_order_and_reports_each_step_once(seed, runs):
    truth, book, known = history(random.Random(seed)), Logbook(COLS), set()
    for first, count in runs:
        steps = range(first, min(first + count, STEPS + 1))
        news = book.write(first, truth[first : steps.stop])
        assert news == [(step, *truth[step]) for step in steps if step not in known]
        known.update(steps)

    missing = [step for step in range(1, STEPS + 1) if step not in known]
    holes = [*book.holes.parts, (book.latest + 1, STEPS)]
    assert [step for first, last in holes for step in range(first, last + 1)] == missing
    for stretch in book.holes.outside(1, book.latest):
        assert list(book.read_back(*stretch)) == list(book.read(*stretch))[::-1]
    assert (book.complete, book.latest) == (min(missing, default=STEPS + 1) - 1, max(known, default=0))
    for step in range(1, STEPS + 1):
        assert book.cell(step) == (truth[step][0] if step in known else AWAY)
    for first in (1, 33, 77):
        assert list(book.read(first, STEPS)) == [(s, *truth[s]) for s in sorted(known) if s >= first]


def test_a_run_that_contradicts_the_record_changes_none_of_it():
    book = Logbook(COLS)
    book.write(2, [(10, MISS), (11, MISS)])
    book.write(1, [(50, MISS), (51, MISS), (52, MISS)])
    assert book.cell(3) == 11
    book.write(3, [(70, MISS), (71, MISS)])
    assert [cell for _, cell, _ in book.read(1, 4)] == [50, 10, 11, 71]


@pytest.mark.parametrize("order", [(0, 25, 50, 75), (75, 50, 25, 0)])
def test_a_look_takes_about_a_byte(order):
    book = Logbook(COLS)
    for first in (contact + packet for contact in range(1, 25_000, 100) for packet in order):
        book.write(first, [(40 + step % 2, MISS) for step in range(first, first + 25)])
    assert book.size_bytes() < 1.3 * 25_000
