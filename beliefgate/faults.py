"""Faults: the scenario's `[[faults]]` table, and which fault may follow which."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from netem.inputs import InputError, Settings
from netem.settings import NetemText

AgentId = Annotated[int, Field(ge=0, strict=True)]
Verb = Literal[
    "kill", "restart", "pause", "resume", "partition", "heal", "netem", "kill-broker", "restart-broker"
]

ALIVE, DEAD, PAUSED = "alive", "dead", "paused"
# verb: (the states that it applies to, the next state)
_TRANSITIONS: dict[str, tuple[tuple[str, ...], str]] = {
    "kill": ((ALIVE, PAUSED), DEAD),
    "restart": ((DEAD,), ALIVE),
    "pause": ((ALIVE,), PAUSED),
    "resume": ((PAUSED,), ALIVE),
}


class Fault(Settings):
    """It lands just before step `at`."""

    model_config = ConfigDict(populate_by_name=True, serialize_by_alias=True)

    at: int = Field(ge=1, strict=True)
    do: Verb
    agents: tuple[AgentId, ...] = ()
    one_way: bool = Field(False, strict=True)
    netem: NetemText | None = None
    sender: AgentId | None = Field(None, alias="from")
    receiver: AgentId | None = Field(None, alias="to")

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if (self.do in _TRANSITIONS or self.do == "partition") != bool(self.agents):
            raise InputError(f"{self.do} {'takes no' if self.agents else 'needs a list of'} agents")
        if len(set(self.agents)) < len(self.agents):
            raise InputError("agents names an agent twice")
        if self.do == "netem" and self.netem is None:
            raise InputError('netem needs the new impairments, such as netem = "loss 20%"')
        if self.do != "netem" and (self.netem, self.sender, self.receiver) != (None, None, None):
            raise InputError(f"{self.do} takes no netem, from or to")
        if self.sender is not None and self.sender == self.receiver:
            raise InputError("from and to must differ")
        if self.one_way and self.do != "partition":
            raise InputError("only a partition can be one_way")
        return self


class Health:
    """Which agents, and whether the broker, are alive, dead or paused."""

    def __init__(self, agents: int) -> None:
        self.agents = [ALIVE] * agents
        self.broker = ALIVE

    def live(self) -> list[int]:
        return [agent for agent, state in enumerate(self.agents) if state == ALIVE]

    def check(self, fault: Fault) -> None:
        for agent in (*fault.agents, fault.sender, fault.receiver):
            if agent is not None and agent >= len(self.agents):
                raise InputError(
                    f"{fault.do} names agent {agent}, but the agents are 0 to {len(self.agents) - 1}"
                )
        for agent in fault.agents if fault.do in _TRANSITIONS else ():
            if self.agents[agent] not in _TRANSITIONS[fault.do][0]:
                raise InputError(
                    f"cannot {fault.do} agent {agent} at step {fault.at}: it is {self.agents[agent]}"
                )
        verb, _, target = fault.do.partition("-")
        if target and self.broker not in _TRANSITIONS[verb][0]:
            raise InputError(f"cannot {verb} the broker at step {fault.at}: it is {self.broker}")

    def apply(self, fault: Fault) -> None:
        self.check(fault)
        verb, _, target = fault.do.partition("-")
        if target:
            self.broker = _TRANSITIONS[verb][1]
        for agent in fault.agents if verb in _TRANSITIONS else ():
            self.agents[agent] = _TRANSITIONS[verb][1]
