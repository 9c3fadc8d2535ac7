"""What the chapters on the search paper share."""
