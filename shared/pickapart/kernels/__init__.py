"""The one way to compile a function: `@kernel`.

numba's own cache misses an edit to a helper in another file, and a change of NUMBA_BOUNDSCHECK. So each
sub-package's machine code goes in a folder of the user's cache that is named by a hash of everything that can end
up in it. A kernel may call kernels of its own sub-package and of `pickapart.geometry`, and no others. It
freezes the constants that it reads, so one from elsewhere must be imported by its name, which is in capitals.
"""

import functools
import hashlib
import importlib.util
import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, overload

import numba

from pickapart.kernels.linking import PrivateCopies
from pickapart.records.errors import UnfitError

_config: Any = numba.config  # its attributes are made at run time

Function = TypeVar("Function", bound=Callable[..., Any])


_IMPORT = re.compile(rb"from pickapart\.([\w.]+) import (\([^)]*|.*)")
_CONSTANT = re.compile(rb"\b[A-Z][A-Z\d_]*\b")


@functools.cache
def _folder_of(package: str) -> Path:
    spec = importlib.util.find_spec(f"pickapart.{package}")
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent


def sources_of(package: str) -> list[Path]:
    """A sub-package's own files, and those from which a constant or one of geometry's kernels can reach them."""
    files = sorted(_folder_of(package).rglob("*.py")) + sorted(_folder_of("kernels").rglob("*.py"))
    for file in files:  # which grows
        for module, names in _IMPORT.findall(file.read_bytes()):
            owner, *inner = module.decode().split(".")
            if owner != package and ((has_constant := _CONSTANT.search(names)) or owner == "geometry"):
                path = _folder_of(owner).joinpath(*inner)
                path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
                if path not in files and (has_constant or b"pickapart.kernels" in path.read_bytes()):
                    files.append(path)
    return files


@functools.cache
def cache_folder(package: str) -> Path:
    """Where the kernels of a sub-package, such as "matching", are kept."""
    digest = hashlib.sha256(f"{numba.__version__} {bool(_config.BOUNDSCHECK)}".encode())
    for source in sources_of(package):
        digest.update(source.read_bytes())
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    folder = Path(home, "pickapart", f"{package}-{digest.hexdigest()[:16]}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        advice = "set XDG_CACHE_HOME to a folder that you can write to"
        raise UnfitError(f"cannot keep compiled kernels in {folder.parent} ({error.strerror}): {advice}") from error
    return folder


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile on first call, cache, release the GIL, and divide as numpy does. `options` go to `numba.njit`."""
    if function is None:
        return functools.partial(kernel, **options)
    options["no_cfunc_wrapper"] = True  # nothing calls one from C, and the wrapper takes time to compile
    options["pipeline_class"] = PrivateCopies
    usual = _config.CACHE_DIR
    _config.CACHE_DIR = str(cache_folder(function.__module__.split(".")[1]))
    try:
        return numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)
    finally:
        _config.CACHE_DIR = usual
