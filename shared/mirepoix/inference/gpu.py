"""Whether this process can run networks on an NVIDIA GPU."""

import ctypes
import functools
import sys
from importlib import metadata

import structlog

log = structlog.get_logger()

_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"


@functools.cache
def has_usable_gpu() -> bool:
    if not _gpu_count():
        return False
    if not _has_extra():
        log.warning("to use this machine's GPU, run in Mirepoix's folder: pip install '.[gpu]'")
        return False
    return True


def _has_extra() -> bool:
    return any(metadata.distributions(name="onnxruntime-gpu"))


def _gpu_count() -> int:
    """The driver is asked, as onnxruntime lists CUDA whether or not there is a device."""
    try:
        driver = ctypes.CDLL(_DRIVER)
    except OSError:
        return 0
    count = ctypes.c_int()
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return 0 if failed else count.value
