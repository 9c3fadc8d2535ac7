"""What runs on a host, in the install's folder, to start, watch and stop its agent. Standard library only."""
