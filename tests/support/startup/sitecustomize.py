"""Hand this process's work to the fork server, if it was started for a command that needs fairseq.

Python imports this file at start-up, because the tests put its folder on ``PYTHONPATH``. The
process stays, as a stand-in for the fork: it passes signals on, and exits with the fork's status.
"""

import os
import stat
import sys


def is_served(arguments):
    if arguments[:2] == ["-m", "fairseq_align.training.worker"]:
        return True
    name = os.path.basename(arguments[0]) if arguments else ""
    if name != "fairseq-align":
        return name.startswith("fairseq-")
    # Our own command is served only if it needs fairseq, and if the caller reads its stderr. The
    # caller then waits for the fork, which lives a moment longer than a killed stand-in.
    needs_fairseq = any(each == "--" or each.endswith(".pt") for each in arguments)
    return needs_fairseq and stat.S_ISFIFO(os.fstat(2).st_mode)


def run_in_fork(address):
    import pickle
    import resource
    import signal
    import socket

    limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    with socket.socket(socket.AF_UNIX) as server, server.makefile("rb") as replies:
        try:
            server.connect(address)
            socket.send_fds(server, [b"."], [0, 1, 2])
            request = sys.orig_argv[1:], sys.path, dict(os.environ), os.getcwd(), limit
            server.sendall(pickle.dumps(request))
            fork = int(replies.readline())
        except (OSError, ValueError):  # the server has declined, so the command starts as usual
            return
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda number, _: os.kill(fork, number))
        if status := replies.readline():
            os._exit(int(status))
        os.kill(os.getpid(), signal.SIGKILL)


if os.environ.get("TESTS_FORK_SERVER") and is_served(sys.orig_argv[1:]):
    run_in_fork(os.environ["TESTS_FORK_SERVER"])
