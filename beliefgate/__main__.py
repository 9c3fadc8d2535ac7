"""`python -m beliefgate`."""

from beliefgate.cli import main

if __name__ == "__main__":
    main()
