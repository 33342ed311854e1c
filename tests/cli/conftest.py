import os

collect_ignore = [] if os.name == "posix" else ["test_on_a_terminal.py"]  # needs a pseudo-terminal
