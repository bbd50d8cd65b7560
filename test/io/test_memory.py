import platform
import subprocess
import sys

import pytest

SCRIPT = """
import resource
from mdl_segmentation.io.memory import retain_freed_memory
retain_freed_memory()
for _ in range(3):
    fault_count = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    buffers = [bytearray(b"1") * 8_000_000 for _ in range(4)]
    del buffers
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - fault_count)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it tunes glibc's malloc")
def test_large_buffers_are_reused_without_page_faults(monkeypatch):
    # A Dask cluster leaves this in the environment, and it fixes glibc's thresholds.
    monkeypatch.delenv("MALLOC_TRIM_THRESHOLD_", raising=False)
    assert int(subprocess.check_output([sys.executable, "-c", SCRIPT])) < 1000  # 7800 pages
