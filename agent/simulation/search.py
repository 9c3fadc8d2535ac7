"""Builds the agents of a search."""

from collections.abc import Iterable, Iterator

from agent.body import Built
from agent.brief import Brief
from agent.core import Seat
from agent.draws import stream_key
from agent.search.look_sharer import LookSharer
from agent.search.map_sharer import MapSharer
from agent.search.searcher import Knowledge, SearchCore, Searcher
from agent.search.sensor import make_sensor
from agent.simulation.search_body import SearchBody
from agent.simulation.world import make_world

_FLAT_LOG_PRIOR = -300.0  # a narrow prior's tail is flat to a planner below this


def _make_core(seat: Seat, knowledge: Knowledge) -> SearchCore:
    shares = knowledge.policy.shares
    if shares == "evidence":
        from agent.evidence.sharer import EvidenceSharer  # whose kernels no other policy needs

        return EvidenceSharer(seat, knowledge)
    return {"maps": MapSharer, "looks": LookSharer, "nothing": Searcher}[shares](seat, knowledge)


def build(brief: Brief, seats: Iterable[Seat]) -> Iterator[Built]:
    world, policy = make_world(brief), brief.search.resolve_policy()
    rates = [brief.sensor.rates(agent) for agent in range(brief.agents)]
    sensors = [make_sensor(*pair) for pair in rates]
    far_sighted = "prior" in brief.files or "free" in brief.files or world.log_prior.min() < _FLAT_LOG_PRIOR
    for seat in seats:
        keys = stream_key(brief.seed, "planner", seat.agent), stream_key(brief.seed, "joint plan")
        core = _make_core(
            seat, Knowledge(world.grid, world.log_prior, sensors, brief.search, policy, far_sighted, *keys)
        )
        sensor_key = stream_key(brief.seed, "sensor", seat.agent)
        yield core, SearchBody(core, world.target, world.starts[seat.agent], sensor_key, rates[seat.agent])
