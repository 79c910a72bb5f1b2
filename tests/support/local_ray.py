"""A Ray cluster of one machine, which listens and connects only on the loopback address."""

import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil
from numba.misc.appdirs import user_cache_dir

_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # On Linux too, this makes Ray use 127.0.0.1, and not look for a route to the internet.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_DEDUP_LOGS": "0",
}


class Cluster(NamedTuple):
    """A program that connects to `address` needs `environment` too."""

    address: str
    environment: dict[str, str]
    process: psutil.Process


@contextmanager
def local_ray(cores):
    with TemporaryDirectory() as home:  # pytest's folders are too deep for a socket's path
        # Without this file, Ray asks cloud metadata services where it runs, statistics or not.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        environment = {n: v for n, v in os.environ.items() if not n.startswith("RAY_")} | _SETTINGS
        environment |= {"HOME": home, "RAY_TMPDIR": home}
        environment.setdefault("NUMBA_CACHE_DIR", user_cache_dir())
        command, pipe = [sys.executable, "-m", __name__, str(cores)], subprocess.PIPE
        with subprocess.Popen(
            command, cwd=Path(__file__).parents[1], env=environment, stdin=pipe, stdout=pipe
        ) as head:
            address = head.stdout.readline().decode().strip()
            assert address.startswith("127.0.0.1:"), address
            yield Cluster(address, environment, psutil.Process(head.pid))


if __name__ == "__main__":
    import ray

    started = ray.init(
        "local",  # always a new cluster
        num_cpus=int(sys.argv[1]),
        num_gpus=0,
        resources={"TPU": 0},  # Ray would ask a metadata service about any TPU
        include_dashboard=False,
        object_store_memory=100_000_000,
        log_to_driver=False,
    )
    print(started.address_info["gcs_address"], flush=True)
    sys.stdin.read()  # until the test ends, or dies
    descendants = psutil.Process().children(recursive=True)
    ray.shutdown()
    for process in descendants:  # a worker may take long to notice that Ray has stopped
        with suppress(psutil.NoSuchProcess):
            process.kill()
