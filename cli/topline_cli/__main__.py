"""`python -m topline_cli` is `topline`."""

from topline_cli.main import main

main()
