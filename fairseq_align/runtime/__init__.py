"""Running the code: devices, threads, worker processes and fast matrix products."""
