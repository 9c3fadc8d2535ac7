"""One web page for a run, as a replay in a single file or live from a server on loopback."""
