"""The ZeroMQ server and its client: membership, the clock, and forwarding through `netem`."""
