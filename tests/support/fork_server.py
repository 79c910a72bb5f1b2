"""A process that imports torch and fairseq once, and forks to run each command of fairseq.

Those imports take several seconds, far longer than a test's training does. The server never imports
the plugin, so a command without ``--user-dir`` still runs stock fairseq. The other end is
``startup/sitecustomize.py``. Set ``TESTS_FORK_SERVER=`` (empty) to start every command afresh.
"""

import atexit
import gc
import logging
import os
import pickle
import runpy
import select
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from unittest import mock

from support import quick_configs

VARIABLE = "TESTS_FORK_SERVER"
PRELOADED = "fairseq_cli.train", "torch._dynamo", "sacrebleu", "sentencepiece", "numba"


@contextmanager
def serving():
    """Start the server, and direct child processes to it. It imports nothing until it is used."""
    if VARIABLE in os.environ or sys.platform != "linux":  # pytest-xdist's workers share one
        yield
        return
    with TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        address = f"{folder}/socket"
        listener.bind(address)
        listener.listen()
        server = subprocess.Popen(
            [sys.executable, "-m", __name__, str(listener.fileno())],
            cwd=Path(__file__).parents[1],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
        )
        listener.close()  # so that clients are refused, and do not wait, if the server has died
        startup = str(Path(__file__).with_name("startup"))
        path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), startup]))
        sys.path.append(startup)  # `train` gives its sys.path to its workers
        with server, mock.patch.dict(os.environ, {VARIABLE: address, "PYTHONPATH": path}):
            yield


def serve(listener):
    """Fork for each client, until stdin closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        gc.disable()
        for name in PRELOADED:
            import_module(name)
        gc.freeze()
        gc.enable()
        if sys.modules["torch"].cuda.is_available():  # CUDA does not survive a fork
            return
        signal.signal(signal.SIGCHLD, collect_finished_forks)
        with listener.accept()[0] as client:
            if os.fork() == 0:
                try:
                    listener.close()
                    answer(client)
                finally:
                    os._exit(1)


def collect_finished_forks(*_):
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def answer(client):
    """Take over the client's streams and settings, run its command, and send the exit status."""
    import resource

    for number, descriptor in enumerate(socket.recv_fds(client, 1, 3)[1]):
        os.dup2(descriptor, number)
        os.close(descriptor)
    arguments, sys.path[:], environment, folder, limit = pickle.load(client.makefile("rb"))
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    sys.dont_write_bytecode = bool(environment.get("PYTHONDONTWRITEBYTECODE"))
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.stdout.reconfigure(line_buffering=True)
    sys.modules["numpy"].random.seed()
    sys.modules["torch"].set_num_threads(int(environment.get("OMP_NUM_THREADS", 1)))
    if Path(arguments[0]).name == "fairseq-align":  # undo what importing fairseq's command did
        logging.root.handlers.clear()
        logging.root.setLevel(logging.WARNING)
    client.sendall(b"%d\n" % os.getpid())
    Thread(target=exit_with, args=[client], daemon=True).start()
    status = run(arguments)
    atexit._run_exitfuncs()
    sys.stdout.flush()
    client.sendall(b"%d\n" % status)


def exit_with(client):
    with suppress(OSError):
        client.recv(1)
    os._exit(1)


def run(arguments):
    """Do what ``python ARGUMENTS`` would, and return the exit status."""
    try:
        if arguments[0] == "-m":
            sys.argv = arguments[1:]
            runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
        else:
            sys.argv = arguments
            runpy.run_path(arguments[0], run_name="__main__")
    except SystemExit as stop:
        if isinstance(stop.code, int | None):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException:
        sys.excepthook(*sys.exc_info())
        return 1
    return 0


if __name__ == "__main__":
    quick_configs.install()
    serve(socket.socket(fileno=int(sys.argv[1])))
    os._exit(0)  # freeing torch's objects would take a second
