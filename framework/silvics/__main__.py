"""`python -m silvics` is the `silvics` command."""

from silvics.cli import main

if __name__ == "__main__":
    main()
