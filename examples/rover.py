"""A `Platform`: put your own motors and sensor where this one pretends.

From this folder: beliefgate run rover.toml
"""

import asyncio
import random
import sys


class Rover:
    def __init__(self, agent, shape):
        self.agent, self.cell = agent, (agent % shape[0], 0)
        self.beacon = shape[0] // 3, shape[1] // 3  # a real rover would not know this
        self.noise = random.Random(agent)

    def position(self):
        return self.cell

    async def move(self, row, col):
        await asyncio.sleep(0.001)  # drive there
        if self.noise.random() < 0.005:
            raise OSError("a wheel is stuck")  # counted, and the agent goes on from `position()`
        self.cell = row, col

    def look(self):
        return self.noise.random() < (0.8 if self.cell == self.beacon else 0.1)

    def close(self):
        print(f"rover {self.agent}: motors off", file=sys.stderr)
