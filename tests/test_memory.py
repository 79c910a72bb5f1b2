"""What becomes of freed memory."""

import platform
import subprocess
import sys

import pytest

FAULTS = """import resource, sys
from fairseq_align.runtime.memory import keep_freed_memory
if sys.argv[1] == "keep":
    keep_freed_memory()
for update in range(4):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    states = [b"x" * (1 << 20) for _ in range(40)]
    del states
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc has these settings")
def test_kept_memory_is_used_again_without_page_faults():
    kept, returned = (
        int(subprocess.check_output([sys.executable, "-c", FAULTS, way])) for way in ("keep", "no")
    )
    assert kept < returned / 10
