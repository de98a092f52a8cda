"""Measures and fills the first GPU's memory, through the NVIDIA driver's own library."""

import contextlib
import ctypes


class Card:
    def __init__(self):
        self.driver = ctypes.CDLL("libcuda.so.1")
        context = ctypes.c_void_p()
        assert self.driver.cuInit(0) == 0
        assert self.driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
        assert self.driver.cuCtxSetCurrent(context) == 0

    def free(self):
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        assert self.driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total)) == 0
        return free.value

    @contextlib.contextmanager
    def filled(self, leaving):
        held, size = [], self.free() // 2
        while size >= 1 << 20:
            pointer = ctypes.c_uint64()
            fits = self.free() - size >= leaving
            if fits and not self.driver.cuMemAlloc_v2(ctypes.byref(pointer), ctypes.c_size_t(size)):
                held.append(pointer)
            else:
                size //= 2
        try:
            yield
        finally:
            for pointer in held:
                self.driver.cuMemFree_v2(pointer)
