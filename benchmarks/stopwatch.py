"""Run the command in the arguments, and write its seconds and its use of resources as a pickle.

A process's peak memory starts at its parent's, so a command is started from this small one.
"""

import os
import pickle
import sys
from time import perf_counter

if __name__ == "__main__":
    command, no_output = sys.argv[1:], (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)
    start = perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ, file_actions=[no_output]), 0)
    pickle.dump((perf_counter() - start, usage), sys.stdout.buffer)
    sys.exit(os.waitstatus_to_exitcode(status))
