"""Multi-robot search over a bad radio, with every byte measured on the wire."""
