"""The kernel cache, exercised by separate processes on a small package."""

import os
import subprocess
import sys

import pytest

from mdl_segmentation.numeric.kernel_cache import MAX_VERSIONS

CALLER = """
from mdl_segmentation.numeric.jit import kernel
from .nested.callee import get_offset

@kernel
def add_offset(value):
    return value + get_offset()
"""
CALLEE = '''
from mdl_segmentation.numeric.jit import inline

@inline
def get_offset():
    """{comment}"""
    return {offset}  # {comment}
'''
SCRIPT = """
from package.caller import add_offset
print(add_offset(0), "loaded" if add_offset.stats.cache_hits else "compiled")
"""


class Package:
    def __init__(self, directory):
        self.directory, self.cache_directory = directory, directory / "cache"
        (directory / "package/nested").mkdir(parents=True)
        (directory / "package/caller.py").write_text(CALLER)
        self.write_callee(1)

    def write_callee(self, offset, comment="first"):
        source = CALLEE.format(offset=offset, comment=comment)
        (self.directory / "package/nested/callee.py").write_text(source)

    def start_process(self):
        return subprocess.Popen(
            [sys.executable, "-B", "-c", SCRIPT],
            cwd=self.directory,
            env=os.environ | {"NUMBA_CACHE_DIR": str(self.cache_directory)},
            stdout=subprocess.PIPE,
            text=True,
        )

    def run_script(self):
        return self.start_process().communicate()[0].strip()

    def list_entries(self):
        return list(self.cache_directory.glob("*/add_offset-*"))


@pytest.fixture
def package(tmp_path):
    return Package(tmp_path)


def test_callee_change_recompiles_and_comment_change_does_not(package):
    assert package.run_script() == "1 compiled"
    package.write_callee(1, comment="second")
    assert package.run_script() == "1 loaded"
    package.write_callee(2)
    assert package.run_script() == "2 compiled"


def test_truncated_entry_is_recompiled(package):
    package.run_script()
    (entry,) = package.list_entries()
    entry.write_bytes(entry.read_bytes()[:100])
    assert package.run_script() == "1 compiled"
    assert package.run_script() == "1 loaded"


def test_concurrent_processes_share_a_cache(package):
    processes = [package.start_process() for _ in range(2)]
    assert [process.communicate()[0].split()[0] for process in processes] == ["1", "1"]
    assert len(package.list_entries()) == 1
    assert package.run_script() == "1 loaded"


def test_stale_entries_are_evicted(package):
    idle_entry = package.cache_directory / "mdl_segmentation/removed_kernel"
    idle_entry.parent.mkdir(parents=True)
    idle_entry.touch()
    os.utime(idle_entry, (0, 0))
    for offset in range(MAX_VERSIONS + 1):
        package.write_callee(offset)
        assert package.run_script() == f"{offset} compiled"
    assert len(package.list_entries()) == MAX_VERSIONS
    assert not idle_entry.exists()


def test_unwritable_cache_compiles_at_each_start(package):
    package.cache_directory.touch()  # a file, since root can write to any directory
    assert package.run_script() == "1 compiled"
    assert package.run_script() == "1 compiled"
