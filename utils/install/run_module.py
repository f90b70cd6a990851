"""The wheel's gopt/__main__.py: `python -m gopt` is the program gopt."""

from _gopt_program import main

main()
