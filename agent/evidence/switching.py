"""Apart from the settings because kernels compile it in, and their cache must notice a change."""

SWITCH_STEPS = 16  # a target changes its hypothesis only at multiples of this step
