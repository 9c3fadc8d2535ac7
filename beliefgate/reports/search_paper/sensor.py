"""The search paper's Figs. 2 and 3, which need no trials."""

import numpy as np

from agent.search.sensor import i_step, trust
from beliefgate.reports import plots
from beliefgate.reports.page import Section
from beliefgate.reports.study import Study


def sensor_figures(study: Study) -> Section:
    ours = study.scenario.sensor.rates(0)
    surface, decay = drawn = plots.panels(2, height=3.6)
    rates = np.linspace(0, 0.5, 26)
    bits = [[i_step(positive, negative) for positive in rates] for negative in rates]
    filled = surface.contourf(rates, rates, bits, np.linspace(0, 0.75, 16), cmap="viridis")
    surface.figure.colorbar(filled, label="bits")
    surface.plot(*ours, "*", color="white", markersize=13, markeredgecolor="black")
    surface.set(title="Fig. 2: I_step", xlabel="false-positive rate α", ylabel="false-negative rate β")
    surface.grid(False)
    steps = np.linspace(0, 100, 201)
    sensors = dict.fromkeys([ours, (0.01, 0.01), (0.05, 0.1), (0.2, 0.3), (0.35, 0.35)])
    for index, sensor in enumerate(sensors):
        name = f"α = {sensor[0]:g}, β = {sensor[1]:g}: {i_step(*sensor):.3f} bits"
        colour = plots.look(index)["color"]
        decay.plot(
            steps, [trust(k, 2, *sensor) for k in steps], color=colour, label=name, lw=1.2 if index else 2.5
        )
    decay.set(title="Fig. 3: trust γ, for two agents", xlabel="steps of blackout", ylabel="γ")
    caption = (
        f"The star and the thick line are this scenario's sensor. I_step(0.1, 0.2) is {i_step(0.1, 0.2):.4f} bits "
        f"(paper: 0.114, from a Riemann sum), and I_step(0, 0) is {i_step(0, 0):.4f} (paper: 0.7213)."
    )
    return Section("Figs. 2 and 3", [plots.finish(drawn, caption)])
