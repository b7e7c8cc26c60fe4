"""What DLPack leaves to each framework: its current stream, and its allocator.

No framework is imported here. A tensor of one shows that it is loaded.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from ck_jit import _native
from ck_jit._errors import ArgumentError
from ck_jit._spec import CPU, DTYPES, Device, Spec, dtype_coded, dtype_named, packed_strides

# By DLDeviceType. 3 and 11 are pinned host memory, and 13 is CUDA's managed memory.
_PLATFORMS = {1: "cpu", 2: "cuda", 3: "cpu", 10: "hip", 11: "cpu", 13: "cuda"}
# The handles of the null, the legacy and the per-thread stream.
_DEFAULT_STREAMS = (0, 1, 2)

Allocator = Callable[[int], tuple[object, int]]
# Every framework has functions of these names.
Factory = Literal["empty", "zeros"]


class DLPackTensor(Protocol):
    def __dlpack__(self, /, *args: Any, **kwargs: Any) -> Any: ...
    def __dlpack_device__(self, /) -> Any: ...


Tensor = TypeVar("Tensor", bound=DLPackTensor)


class View(NamedTuple):
    spec: Spec
    address: int
    writable: bool
    owner: object  # keeps the memory


class Framework:
    """Any producer of DLPack tensors. Its streams are unknown, so a call waits for its kernel."""

    has_streams = False

    def device(self, name: str, tensor: Any) -> Device:
        if not hasattr(tensor, "__dlpack_device__"):
            raise TypeError(f"{name} must be a DLPack tensor, not {type(tensor).__name__}")
        kind, number = tensor.__dlpack_device__()
        if kind not in _PLATFORMS:
            raise ArgumentError(f"{name} is on DLPack's device type {kind}: neither ROCm nor CUDA")
        return CPU if _PLATFORMS[kind] == "cpu" else Device(_PLATFORMS[kind], number)

    def current_stream(self, device: Device) -> int:
        return 0

    def view(self, name: str, tensor: Any, device: Device, stream: int) -> View:
        """Also makes `stream` wait for the work that produces the tensor."""
        wanted: int | None = stream
        if device == CPU:
            wanted = None
        elif stream in _DEFAULT_STREAMS:
            # DLPack numbers the default stream 0 on ROCm and 1 on CUDA, and refuses the other.
            # A per-thread stream waits for that one by itself.
            wanted = 0 if device.platform == "hip" else 1
        try:
            try:
                capsule = tensor.__dlpack__(stream=wanted, max_version=(1, 1))
            except TypeError:  # a producer from before DLPack 1.0
                capsule = tensor.__dlpack__(stream=wanted)
            address, code, shape, strides, writable = _native.read_capsule(capsule)
        except BufferError as error:
            raise ArgumentError(f"{name} cannot be read through DLPack: {error}") from error
        dtype = dtype_coded(name, code, tensor)
        spec = Spec(dtype, shape, packed_strides(shape) if strides is None else strides, device)
        return View(spec, address, writable, capsule)

    def check_writable(self, name: str, view: View) -> None:
        if not view.writable:
            raise ArgumentError(f"{name} is read-only")

    def note_written(self, tensor: Any) -> None:
        pass

    @contextmanager
    def on(self, device: Device, stream: int) -> Iterator[None]:
        """Within this, new tensors belong to `stream`."""
        yield

    def new(self, spec: Spec, like: Any, factory: Factory) -> Any:
        """The spec has no gaps, but its axes may lie in any order."""
        if spec.is_packed():
            return self.new_packed(spec, like, factory)
        axes = range(len(spec.shape))
        order = sorted(axes, key=lambda axis: -spec.strides[axis])
        packed = self.new_packed(spec.permuted(order), like, factory)
        return self.permute(packed, tuple(map(order.index, axes)))

    def permute(self, tensor: Any, axes: tuple[int, ...]) -> Any:
        return tensor.__array_namespace__().permute_dims(tensor, axes)

    def new_packed(self, spec: Spec, like: Any, factory: Factory) -> Any:
        if not hasattr(like, "__array_namespace__"):
            raise TypeError(f"ck_jit cannot make a {type(like).__name__}; pass one as out")
        space = like.__array_namespace__()
        return getattr(space, factory)(
            spec.shape, dtype=dtype_in(space, spec.dtype), device=like.device
        )

    def allocator(self, device: Device) -> Allocator | None:
        """Gives workspaces that are safe to drop once their kernel is queued, or the address 0."""
        return None


def dtype_in(module: Any, dtype: str) -> Any:
    name = DTYPES[dtype].usual_name
    if not hasattr(module, name):
        raise ArgumentError(
            f"the result would be {name}, which {module.__name__} lacks; give out_dtype"
        )
    return getattr(module, name)


class NumPy(Framework):
    def permute(self, tensor: Any, axes: tuple[int, ...]) -> Any:
        return tensor.transpose(axes)

    def new_packed(self, spec: Spec, like: Any, factory: Factory) -> Any:
        numpy = sys.modules["numpy"]
        return getattr(numpy, factory)(spec.shape, dtype_in(numpy, spec.dtype))


class Jax(Framework):
    def check_writable(self, name: str, view: View) -> None:
        raise ArgumentError(f"{name} is a JAX array, which cannot be changed")

    def new_packed(self, spec: Spec, like: Any, factory: Factory) -> Any:
        (device,) = like.devices()
        return getattr(sys.modules["jax"].numpy, factory)(
            spec.shape, self.dtype(spec), device=device
        )

    def dtype(self, spec: Spec) -> Any:
        jax = sys.modules["jax"]
        if spec.dtype == "f64" and not jax.config.jax_enable_x64:
            raise ArgumentError("the result would be float64, which needs jax_enable_x64")
        return dtype_in(jax.numpy, spec.dtype)


class CuPy(NumPy):
    has_streams = True

    def current_stream(self, device: Device) -> int:
        cuda = sys.modules["cupy"].cuda
        with cuda.Device(device.number):
            return int(cuda.get_current_stream().ptr)

    def view(self, name: str, tensor: Any, device: Device, stream: int) -> View:
        # It orders `stream` after the current device's stream, wherever the array is.
        with tensor.device:
            return super().view(name, tensor, device, stream)

    @contextmanager
    def on(self, device: Device, stream: int) -> Iterator[None]:
        cuda = sys.modules["cupy"].cuda
        with cuda.Device(device.number):
            own = cuda.get_current_stream()
            with own if own.ptr == stream else cuda.ExternalStream(stream, device.number):
                yield

    def new_packed(self, spec: Spec, like: Any, factory: Factory) -> Any:
        cupy = sys.modules["cupy"]
        # CuPy has the types of NumPy, which ml_dtypes adds to.
        same = dtype_named("a", like.dtype) == spec.dtype
        return getattr(cupy, factory)(
            spec.shape, like.dtype if same else dtype_in(cupy, spec.dtype)
        )

    def allocator(self, device: Device) -> Allocator:
        def allocate(size: int) -> tuple[object, int]:
            try:
                memory = sys.modules["cupy"].cuda.alloc(size)
            except MemoryError:
                return None, 0
            return memory, memory.ptr

        return allocate


class PyTorch(Framework):
    """Reads tensors directly: PyTorch's DLPack refuses parameters, and other devices' tensors."""

    has_streams = True

    def device(self, name: str, tensor: Any) -> Device:
        device = tensor.device
        if device.type == "cpu":
            return CPU
        if device.type != "cuda":
            raise ArgumentError(f"{name} is on the device {device}: neither ROCm nor CUDA")
        # The ROCm build calls its devices "cuda" too.
        return Device("hip" if sys.modules["torch"].version.hip else "cuda", device.index)

    def current_stream(self, device: Device) -> int:
        return int(sys.modules["torch"]._C._cuda_getCurrentRawStream(device.number))

    def view(self, name: str, tensor: Any, device: Device, stream: int) -> View:
        torch = sys.modules["torch"]
        self.check_plain(name, tensor)
        if device != CPU and stream != self.current_stream(device):
            self.stream(device, stream).wait_stream(torch.cuda.current_stream(device.number))
        return View(self.spec(name, tensor), tensor.data_ptr(), True, tensor)

    def spec(self, name: str, tensor: Any) -> Spec:
        dtype, device = dtype_named(name, tensor.dtype), self.device(name, tensor)
        return Spec(dtype, tuple(tensor.shape), tensor.stride(), device)

    @cached_property
    def special_keys(self) -> int:
        """The bits of the dispatch keys by which a tensor's values are not simply its memory's."""
        native = sys.modules["torch"]._C
        plain = 0
        for name in ("CPU", "CUDA"):
            for key in (name, f"Autograd{name}", f"Autocast{name}", "ADInplaceOrView"):
                plain |= native.DispatchKeySet(getattr(native.DispatchKey, key)).raw_repr()
        return ~plain

    def check_plain(self, name: str, tensor: Any) -> None:
        torch = sys.modules["torch"]
        native = torch._C
        if native._dispatch_keys(tensor).raw_repr() & self.special_keys:
            raise ArgumentError(
                f"{name} is sparse, nested, lazily negated or zero, or wraps other tensors as "
                "under torch.func, and so has no plain memory; use ck_jit.torch"
            )
        forward_ad = torch.autograd.forward_ad
        if (tensor.requires_grad and torch.is_grad_enabled()) or (
            forward_ad._current_level >= 0 and forward_ad.unpack_dual(tensor).tangent is not None
        ):
            raise ArgumentError(
                f"{name} requires a gradient or has a tangent, which this call cannot give; "
                "use ck_jit.torch"
            )
        # A trace would hold the making of the result, and not the launch that fills it.
        if native._get_tracing_state() or (
            native._len_torch_dispatch_stack()
            and native._get_dispatch_mode(native._TorchDispatchModeKey.PROXY) is not None
        ):
            raise ArgumentError("PyTorch is tracing, and cannot see this call; use ck_jit.torch")
        # FSDP frees memory under its views, whose addresses are then null plus their offsets.
        if tensor.data_ptr() == tensor.storage_offset() * tensor.itemsize and tensor.numel() > 0:
            raise ArgumentError(f"{name} has no memory, as its storage was freed")

    def note_written(self, tensor: Any) -> None:
        sys.modules["torch"].autograd.graph.increment_version(tensor)

    def stream(self, device: Device, stream: int) -> Any:
        cuda = sys.modules["torch"].cuda
        if stream in _DEFAULT_STREAMS:
            return cuda.default_stream(device.number)
        return cuda.ExternalStream(stream, device.number)

    @contextmanager
    def on(self, device: Device, stream: int) -> Iterator[None]:
        if device == CPU or stream == self.current_stream(device):
            yield
            return
        with sys.modules["torch"].cuda.stream(self.stream(device, stream)):
            yield

    def permute(self, tensor: Any, axes: tuple[int, ...]) -> Any:
        return tensor.permute(axes)

    def new_packed(self, spec: Spec, like: Any, factory: Factory) -> Any:
        torch = sys.modules["torch"]
        return getattr(torch, factory)(
            spec.shape, dtype=dtype_in(torch, spec.dtype), device=like.device
        )

    def allocator(self, device: Device) -> Allocator:
        torch = sys.modules["torch"]
        where = "cpu" if device == CPU else device.number

        def allocate(size: int) -> tuple[object, int]:
            try:
                memory = torch.empty(size, dtype=torch.uint8, device=where)
            except torch.cuda.OutOfMemoryError:
                return None, 0
            return memory, memory.data_ptr()

        return allocate


JAX, PYTORCH = Jax(), PyTorch()
_KNOWN = (
    ("torch", "Tensor", PYTORCH),
    ("cupy", "ndarray", CuPy()),
    ("numpy", "ndarray", NumPy()),
    ("jax", "Array", JAX),
)
_OTHER = Framework()


def framework_of(tensor: object) -> Framework:
    for module, name, framework in _KNOWN:
        if isinstance(tensor, getattr(sys.modules.get(module), name, ())):
            return framework
    return _OTHER


def stream_handle(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(handle, int) or isinstance(handle, bool):
        raise TypeError(
            f"stream must be a framework's stream or its handle, not {type(stream).__name__}"
        )
    if not 0 <= handle < 2**64:
        raise ArgumentError(f"stream is {handle}, which is no stream's handle")
    return handle
