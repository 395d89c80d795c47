"""A small array library on the simulated GPUs, with CuPy's names.

An array wraps a NumPy view of device addresses, which is never read. So NumPy does the indexing and
builds the DLPack capsule. The arithmetic that lanesolve asks of a library is done on the host.
"""

import ctypes
from ctypes import byref, c_int, c_uint64, c_void_p
from types import SimpleNamespace

import numpy as np
from numpy import complex64, complex128, float32, float64, int32  # noqa: F401

_STATS = "calls injected findings allocations loads launches uploaded downloaded waits"
_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Stats(ctypes.Structure):
    _fields_ = (*((name, c_uint64) for name in _STATS.split()), ("live", c_uint64 * 6))


class Device:
    """The first GPU of a backend. New arrays go to the one that was entered last."""

    current = None

    def __init__(self, backend):
        self.is_cuda = backend == "cuda"
        self.driver = ctypes.CDLL("libcuda.so" if self.is_cuda else "libamdhip64.so")
        self.driver.lanesolve_sim_stats.restype = Stats
        self.driver.lanesolve_sim_is_pending.restype = ctypes.c_bool
        self.stream = 0
        self.call("cuInit", "hipInit", 0)
        if self.is_cuda:
            context = c_void_p()
            self.call("cuDevicePrimaryCtxRetain", None, byref(context), 0)
            self.call("cuCtxSetCurrent", None, context)

    def use(self):
        Device.current = self

    def __enter__(self):
        self._outer = [*getattr(self, "_outer", []), Device.current]
        Device.current = self
        return self

    def __exit__(self, *_):
        Device.current = self._outer.pop()

    def call(self, cuda, hip, *arguments):
        arguments = [c_uint64(it) if isinstance(it, int) else it for it in arguments]
        assert getattr(self.driver, cuda if self.is_cuda else hip)(*arguments) == 0

    def copy(self, route, to, source, size):
        self.call(
            f"cuMemcpy{route}Async_v2", f"hipMemcpy{route}Async", to, source, size, self.stream
        )

    def synchronize(self):
        self.call("cuStreamSynchronize", "hipStreamSynchronize", self.stream)

    def stats(self):
        return self.driver.lanesolve_sim_stats()

    def is_pending(self):
        return self.driver.lanesolve_sim_is_pending(c_uint64(self.stream))


class Stream:
    """A stream that waits for no other, and is current while it is entered."""

    def __init__(self, non_blocking=True):
        self.device, handle = Device.current, c_uint64()
        self.device.call("cuStreamCreate", "hipStreamCreateWithFlags", byref(handle), 1)
        self.ptr = handle.value

    def __enter__(self):
        self._outer, self.device.stream = self.device.stream, self.ptr
        return self

    def __exit__(self, *_):
        self.device.synchronize()
        self.device.stream = self._outer

    def synchronize(self):
        self.device.call("cuStreamSynchronize", "hipStreamSynchronize", self.ptr)


class Array:
    __array_ufunc__ = None

    def __init__(self, device, whole, view):
        self.device, self.whole, self.view = device, whole, view
        self.shape, self.dtype, self.ndim = view.shape, view.dtype, view.ndim

    def __dlpack_device__(self):
        return (2 if self.device.is_cuda else 10, 0)

    def __dlpack__(self, *, stream=None, max_version=None):
        assert stream == _protocol_stream(self.device), "a consumer on another stream must wait"
        capsule = self.view.__dlpack__(max_version=max_version)
        name, offset = (b"dltensor_versioned", 40) if max_version else (b"dltensor", 8)
        c_int.from_address(
            _capsule_pointer(capsule, name) + offset
        ).value = self.__dlpack_device__()[0]
        return capsule

    def __getitem__(self, index):
        index = index if isinstance(index, tuple) else (index,)
        return self.viewed(self.view[index if ... in index else (*index, ...)])

    def __rmatmul__(self, left):
        return left @ self.get()

    def swapaxes(self, *axes):
        return self.viewed(self.view.swapaxes(*axes))

    def viewed(self, view):
        return type(self)(self.device, self.whole, view)

    def copy(self):
        """Of a whole allocation. The copy is only enqueued."""
        new = empty(self.shape, self.dtype)
        self.device.copy("DtoD", new.whole.ctypes.data, self.whole.ctypes.data, self.whole.nbytes)
        return new

    def get(self):
        host, start = np.empty_like(self.whole), self.whole.ctypes.data
        self.device.copy("DtoH", host.ctypes.data, start, host.nbytes)
        self.device.synchronize()
        offset = self.view.ctypes.data - start if self.view.size else 0
        return np.ndarray(self.shape, self.dtype, host, offset, self.view.strides)

    def tolist(self):
        return self.get().tolist()

    def any(self):
        return self.get().any()

    @property
    def real(self):
        return self.viewed(self.view.real)


def _on_the_host(name):
    def method(self, other):
        other = other.get() if isinstance(other, Array) else other
        return asarray(getattr(self.get(), name)(other))

    return method


for _name in "__add__", "__sub__", "__gt__", "__ne__":
    setattr(Array, _name, _on_the_host(_name))


class OldArray(Array):
    """An array from before version 1 of DLPack."""

    def __dlpack__(self, *, stream=None):
        return super().__dlpack__(stream=stream)


def _protocol_stream(device):
    return device.stream or int(device.is_cuda)


def from_dlpack(x):
    x.__dlpack__(stream=_protocol_stream(Device.current))


def empty(shape, dtype):
    device, address = Device.current, c_uint64()
    size = max(int(np.prod(shape)) * np.dtype(dtype).itemsize, 16)
    device.call("cuMemAlloc_v2", "hipMalloc", byref(address), size)
    interface = {"data": (address.value, False), "shape": (size,), "typestr": "|u1", "version": 3}
    whole = np.asarray(SimpleNamespace(__array_interface__=interface))
    return Array(device, whole, np.ndarray(shape, dtype, whole))


def zeros(shape, dtype):
    return asarray(np.zeros(shape, dtype))


def asarray(x, dtype=None):
    host = np.array(x.get() if isinstance(x, Array) else x, dtype, order="C")
    new = empty(host.shape, host.dtype)
    new.device.copy("HtoD", new.whole.ctypes.data, host.ctypes.data, host.nbytes)
    new.device.synchronize()
    return new


def asnumpy(x):
    return x.get()


def concatenate(arrays, axis):
    return asarray(np.concatenate([x.get() for x in arrays], axis))


def broadcast_to(x, shape):
    return x.viewed(np.broadcast_to(x.view, shape))


def reshape(x, shape):
    try:
        return x.viewed(x.view.reshape(shape, copy=False))
    except ValueError:
        return asarray(x.get().reshape(shape))


class _Linalg:
    __name__ = "cupy.linalg"

    def __getattr__(self, name):
        return lambda *arrays: getattr(np.linalg, name)(*(asarray(x).get() for x in arrays))


linalg = _Linalg()
cuda = SimpleNamespace(Device=lambda _: Device("cuda"), Stream=Stream)
