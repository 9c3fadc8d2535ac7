"""Apart from the sockets, so that the command line can show it without loading ZeroMQ."""

DEFAULT_PORT = 7450
