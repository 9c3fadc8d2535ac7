"""Defaults that the command line shows in its help, and so must know without loading the code that uses them."""

COMPARED_SEEDS = 5
LOCAL_BROKER = "127.0.0.1:7450"
