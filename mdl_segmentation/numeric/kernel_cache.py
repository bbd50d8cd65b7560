"""On-disk storage of compiled kernels, keyed by the source code that they depend on.

Numba's own cache misses a change to a callee in another file, and fails on a truncated file.
"""

from __future__ import annotations

import ast
import hashlib
import json
import os
import sys
import time
import uuid
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

MAX_VERSIONS = 3  # of one entry, so that a few installed releases can share a cache
_MAX_IDLE_TIME_S = 90 * 24 * 3600
_DOCUMENTED_NODES = (ast.Module, ast.ClassDef, ast.FunctionDef)


def get_cache_directory() -> Path:
    """The directory of all entries. It may not exist, and may be read-only."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache")).expanduser()
    return Path(os.environ.get("NUMBA_CACHE_DIR", user_cache), "mdl_segmentation")


def hash_text(text: str) -> str:
    """A 16-digit hexadecimal digest."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@cache
def hash_sources(module_path: Path) -> str:
    """A digest of a module and its transitive relative imports, without comments or docstrings."""
    digests, pending = {}, [module_path]
    while pending:
        if (path := pending.pop()) not in digests:
            digests[path], imported_paths = _inspect_module(path)
            pending += imported_paths
    return hash_text("".join(sorted(digests.values())))


@cache
def _inspect_module(path: Path) -> tuple[str, list[Path]]:
    """The digest of a module's syntax tree, and the files of its top-level relative imports."""
    source = path.read_text("utf-8")
    key = f"syntax-{path.parent.name}-{path.stem}", hash_text(f"{sys.version_info[:2]}{source}")
    if (summary := read_entry(*key)) is None:  # parsing every module would slow each start
        summary = json.dumps(_summarize_source(source)).encode()
        write_entry(*key, summary)
    digest, imports = json.loads(summary)
    candidates = []
    for level, module, names in imports:
        base = path.parents[level - 1].joinpath(*module.split("."))
        candidates += [base.with_suffix(".py"), base / "__init__.py"]
        candidates += [base / f"{name}.py" for name in names if base.is_dir()]
    return digest, [file for file in candidates if file.is_file()]


def _summarize_source(source: str) -> tuple[str, list[tuple[int, str, list[str]]]]:
    """The digest of the syntax tree, and the level, module and names of each relative import."""
    tree = ast.parse(source)
    pending: list[ast.AST] = [tree]
    while pending:
        if isinstance(node := pending.pop(), _DOCUMENTED_NODES):
            node.body = node.body[ast.get_docstring(node, clean=False) is not None :]
            pending += node.body
    return hash_text(ast.dump(tree)), [
        (node.level, node.module or "", [alias.name for alias in node.names])
        for node in tree.body
        if isinstance(node, ast.ImportFrom) and node.level
    ]


def read_entry(name: str, version: str) -> bytes | None:
    """The stored data, or None if the entry is missing, unreadable or corrupt."""
    path = get_cache_directory() / f"{name}.{version}"
    try:
        data = zlib.decompress(path.read_bytes())  # verifies the length and the checksum
    except (OSError, zlib.error):
        return None
    with suppress(OSError):
        path.touch()
    return data


def write_entry(name: str, version: str, data: bytes) -> None:
    """Store an entry atomically and evict stale ones. Does nothing in a read-only directory."""
    directory = get_cache_directory()
    temporary_path = directory / f"{uuid.uuid4().hex}.tmp"
    with suppress(OSError):
        directory.mkdir(parents=True, exist_ok=True)
        temporary_path.write_bytes(zlib.compress(data, 1))
        temporary_path.replace(directory / f"{name}.{version}")
        for path in sorted(directory.glob(f"{name}.*"), key=os.path.getmtime)[:-MAX_VERSIONS]:
            path.unlink()
        _evict_idle_entries(directory)


@cache
def _evict_idle_entries(directory: Path) -> None:
    for path in directory.rglob("*"):
        if path.is_file() and time.time() - path.stat().st_mtime > _MAX_IDLE_TIME_S:
            path.unlink()
