"""Loads or compiles a mission's kernels before it starts, so that no step has to wait for them."""

import dataclasses

from agent.brief import Brief
from agent.member import build_members, play
from agent.plugins import is_plugin
from agent.search.settings import PARTS
from agent.settings import SensorSettings, WorldSettings
from agent.survey.settings import SurveySettings
from broker.hub import Hub
from netem.settings import LinkSettings

_STEPS, _STEP_US = 12, 1_000_000
_warmed: set[str] = set()


def warm_up(brief: Brief) -> None:
    """Plays a tiny mission of the same kind, with lasting contacts. It runs none of the user's code."""
    policy = "eg-tdp" if is_plugin(brief.search.policy) else brief.search.policy
    plain = {part: None for part in PARTS if is_plugin(getattr(brief.search, part))}
    search = brief.search.model_copy(update={"policy": policy, "threshold": 2.0, **plain})
    kind = repr((brief.mission, brief.world.target, search))
    if kind in _warmed:
        return
    # A survey's agents reach all their kernels only when they plan together, which a delay rules out.
    link = LinkSettings(mean_gap=0, netem="delay 600ms" if brief.mission == "search" else "")
    tiny = dataclasses.replace(
        brief,
        steps=_STEPS,
        agents=2,
        step_us=_STEP_US,
        radio=link.profile(2),
        shape=(8, 8),
        world=WorldSettings(target=brief.world.target),
        sensor=SensorSettings(),
        search=search,
        survey=SurveySettings(bandit_share=1.0),
        files={},
    )
    members = build_members(tiny, range(2))
    play(Hub(link, 2, 0, _STEP_US), members, _STEPS * _STEP_US)
    members[0].answer(_STEPS * _STEP_US, (), {"until": _STEPS, "view": True})
    members[0].core.sketch(1)
    _warmed.add(kind)
