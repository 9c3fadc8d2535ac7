"""The simulated world. It holds the truth, so no core may import it."""
