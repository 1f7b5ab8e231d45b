"""QuickJS as a WebAssembly guest. The only module that knows wasmtime, and the interface of quickjs-rs's guest.

An *image* is the guest's memory once the driver and a prelude are loaded. Copying it over an instance makes that
instance new again.
"""

import ctypes
import hashlib
import mmap
import struct
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import Any

import wasmtime
from wasmtime import _ffi as ffi

from tenon_sandbox import code_cache
from tenon_sandbox.errors import Limit, ScriptError
from tenon_sandbox.limits import INSTRUCTIONS_PER_MS, MEGABYTE, Limits

_PAGE = 64 * 1024
_BLOCK_BYTES = 56
_INLINE_BYTES = 32 * 1024
_FREE_HEAP_BYTES = 256 * 1024  # so that a small run need not grow its instance, which could then not be used again
_MESSAGE, _OUTCOME = struct.Struct("<2I"), struct.Struct("<4I")
_MESSAGE_AT, _OUTCOME_AT, _SCRATCH_AT = 12, 20, 36  # see entry.wat
_STACK_GUARD_BYTES = 64 * 1024
_compiling = threading.Lock()
_madvise = ctypes.PyDLL(None).madvise
_madvise.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int


@dataclass(frozen=True)
class _Modules:
    engine: wasmtime.Engine
    imports: wasmtime.Module
    guest: wasmtime.Module
    entry: wasmtime.Module


@cache
def _compile() -> _Modules:
    config = wasmtime.Config()
    config.consume_fuel = True
    config.memory_may_move = False
    engine = wasmtime.Engine(config)
    imports, entry = (wasmtime.Module(engine, _resource(name)) for name in ("imports.wat", "entry.wat"))
    return _Modules(engine, imports, _compile_guest(engine), entry)


def _compile_guest(engine: wasmtime.Engine) -> wasmtime.Module:
    package = find_spec("quickjs_rs")  # found, not imported: only its guest is used
    assert package is not None
    assert package.origin is not None
    wasm = Path(package.origin).with_name("_guest.wasm").read_bytes()
    name = hashlib.sha256(wasm).hexdigest()
    if code := code_cache.read(name):
        with suppress(wasmtime.WasmtimeError):  # compiled by another version of wasmtime, or for another CPU
            return wasmtime.Module.deserialize(engine, code)
    module = wasmtime.Module(engine, wasm)
    code_cache.write(name, bytes(module.serialize()))
    return module


def _resource(name: str) -> str:
    return files("tenon_sandbox").joinpath(name).read_text(encoding="utf-8")


@dataclass(frozen=True)
class Image:
    """A guest's memory, ready for a run, and the address in it of the block that entry.wat describes."""

    memory: bytes
    block: int

    @cached_property
    def spans(self) -> list[tuple[slice, bool]]:
        """Its parts, and whether each is whole pages of zeros. Most are: the guest's stack, and its free heap."""
        pages, spans = range(0, len(self.memory), _PAGE), []
        for is_blank, some in groupby(pages, lambda start: not self.memory[start : start + _PAGE].strip(b"\0")):
            starts = list(some)
            spans.append((slice(starts[0], starts[-1] + _PAGE), is_blank))
        return spans


class Instance:
    """One guest, used by one thread at a time. Its WASI has a clock and random bytes, and no file or variable."""

    def __init__(self) -> None:
        with _compiling:
            modules = _compile()
        self._store = store = wasmtime.Store(modules.engine)
        store.set_wasi(wasmtime.WasiConfig())
        self._limits = Limits()
        self._limit_memory()
        store.set_fuel(self._limits.cpu_ms * INSTRUCTIONS_PER_MS)
        with wasmtime.Linker(modules.engine) as linker:
            linker.define_wasi()
            linker.define_instance(store, "env", linker.instantiate(store, modules.imports))
            guest = linker.instantiate(store, modules.guest)
            linker.define_instance(store, "guest", guest)
            self._entry: Any = linker.instantiate(store, modules.entry).exports(store)
        self._exports: Any = guest.exports(store)
        self._memory: wasmtime.Memory = self._exports["memory"]
        self._enter = ctypes.byref(self._entry["enter"]._func)
        self._block = 0
        self._sound = True
        self._map(self._memory.data_len(store))

    def build_image(self, prelude: str) -> Image:
        block = self._call("qjs_alloc", _BLOCK_BYTES + _INLINE_BYTES)
        self._use_block(block)
        undefined = self._call("new_undefined")
        random = self._call("new_function", *self._allocate(b"random"))
        driver = f"(random) => ({_resource('driver.js')})(({prelude}\n), random)"
        setup = self._handle("eval_code", *self._allocate(driver.encode()))
        struct.pack_into("<i", self._view, block + _SCRATCH_AT + 4, random)
        functions = self._handle("call_function", setup, undefined, block + _SCRATCH_AT + 4, 1)
        enter, take = (self._handle("get_index", functions, index) for index in range(2))
        self._call("qjs_free", self._call("qjs_alloc", _FREE_HEAP_BYTES), _FREE_HEAP_BYTES)
        struct.pack_into("<3i", self._view, block, enter, take, undefined)
        return Image(bytes(self._view), block)

    def reset(self, image: Image, limits: Limits) -> None:
        """Begins a run. All its entries share one budget of instructions."""
        if len(self._view) < len(image.memory):
            self._memory.grow(self._store, (len(image.memory) - len(self._view)) // _PAGE)
            self._map(len(image.memory))
        if self._block != image.block:
            self._use_block(image.block)
        for span, is_blank in image.spans:
            if not (is_blank and self._discard(span)):
                self._view[span] = memoryview(image.memory)[span]
        previous, self._limits = self._limits, limits
        if previous.memory_mb != limits.memory_mb:
            self._limit_memory()
        self._store.set_fuel(limits.cpu_ms * INSTRUCTIONS_PER_MS)

    def enter(self, message: bytes) -> bytes:
        """Gives the driver a message, runs until the script can only wait, and returns the driver's outbox."""
        limits, inline = self._limits, len(message) <= _INLINE_BYTES
        if len(message) > limits.message_mb * MEGABYTE:
            raise limits.exceeded(Limit.MESSAGE_SIZE)
        self._sound = False
        try:
            if inline:
                address = self._block + _BLOCK_BYTES
                self._view[address : address + len(message)] = message
            else:
                address, _ = self._allocate(message)
            _MESSAGE.pack_into(self._view, self._block + _MESSAGE_AT, address, len(message))
            self._call_entry()
            outbox = self._outbox()
            if not inline:
                self._call("qjs_free", address, len(message))
        except wasmtime.Trap as trap:
            raise self._stopped_by(trap) from None
        self._sound = True
        return outbox

    @property
    def size(self) -> int:
        """The bytes of its memory."""
        return len(self._view)

    def is_reusable(self, image: Image) -> bool:
        """A trap leaves state outside the memory, and a memory cannot shrink."""
        return self._sound and len(self._view) == len(image.memory)

    def has_grown(self, image: Image) -> bool:
        return len(self._view) > len(image.memory)

    def close(self) -> None:
        self._view.release()
        self._store.close()

    def _discard(self, span: slice) -> bool:
        """Whether it is zeros again. Linux gives them for pages that it takes back, at no cost if they are unused."""
        address, size = self._address + span.start, span.stop - span.start
        return sys.platform == "linux" and not _madvise(address, size, mmap.MADV_DONTNEED)

    def _call_entry(self) -> None:
        # `Func.__call__` looks up the function's type at each call, and gives up the interpreter's lock at each step.
        trap = ctypes.POINTER(ffi.wasm_trap_t)()
        if error := ffi.wasmtime_func_call(self._store._context(), self._enter, None, 0, None, 0, ctypes.byref(trap)):
            raise wasmtime.WasmtimeError._from_ptr(error)
        if trap:
            raise wasmtime.Trap._from_ptr(trap)

    def _outbox(self) -> bytes:
        ended_well, address, length, pages = _OUTCOME.unpack_from(self._view, self._block + _OUTCOME_AT)
        if pages * _PAGE != len(self._view):
            self._map(self._memory.data_len(self._store))
        if not ended_well:  # the driver catches all else
            raise self._limits.exceeded(Limit.MEMORY)
        if length > self._limits.message_mb * MEGABYTE:
            raise self._limits.exceeded(Limit.MESSAGE_SIZE)
        return bytes(self._view[address : address + length])

    def _stopped_by(self, trap: wasmtime.Trap) -> ScriptError:
        code = trap.trap_code
        if code is wasmtime.TrapCode.OUT_OF_FUEL:
            return self._limits.exceeded(Limit.CPU)
        # The guest's own stack begins its memory, and grows down past address 0.
        if code is wasmtime.TrapCode.STACK_OVERFLOW or (
            self._exports["__stack_pointer"].value(self._store) < _STACK_GUARD_BYTES
        ):
            return self._limits.exceeded(Limit.RECURSION)
        if code is wasmtime.TrapCode.UNREACHABLE:  # how the guest aborts when an allocation fails
            return self._limits.exceeded(Limit.MEMORY)
        return ScriptError("it crashed the JavaScript engine")

    def _allocate(self, data: bytes) -> tuple[int, int]:
        address = self._call("qjs_alloc", len(data))
        if address <= 0:
            raise self._limits.exceeded(Limit.MEMORY)
        self._view[address : address + len(data)] = data
        return address, len(data)

    def _handle(self, name: str, *arguments: int) -> int:
        """Calls a function of the guest that answers with a status, and leaves a value's handle at an address."""
        if self._call(name, *arguments, self._block + _SCRATCH_AT):
            raise ValueError("The prelude is not an expression, or it throws.")
        return int(struct.unpack_from("<i", self._view, self._block + _SCRATCH_AT)[0])

    def _call(self, name: str, *arguments: int) -> Any:
        result = self._exports[name](self._store, *arguments)
        self._map(self._memory.data_len(self._store))
        return result

    def _map(self, size: int) -> None:
        buffer = self._memory.get_buffer_ptr(self._store, size)
        self._view, self._address = memoryview(buffer).cast("B"), ctypes.addressof(buffer)

    def _use_block(self, block: int) -> None:
        self._block = block
        self._entry["block"].set_value(self._store, block)

    def _limit_memory(self) -> None:
        self._store.set_limits(memory_size=self._limits.memory_mb * MEGABYTE)
