"""`python -m lithier`."""

from lithier.cli import main

if __name__ == "__main__":
    main()
