"""An explicit vector type for Numba kernels, with `LANES` numbers of one dtype in each vector.

Vectors support `+ - *`, floats also `/`, integers also `& |`. Offsets count elements from the
start of a C-ordered array of any shape, and nothing checks them. LLVM splits a vector over
narrower registers where it must, so the same kernel runs on SSE, AVX2, AVX-512 and NEON.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FEATURES = (
    codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
).split(",")
LANES = 16 if "+avx512bw" in _FEATURES else 8
# x86 multiplies and adds pairs of int16 in one instruction: twice the work of a float32 one.
HAS_PAIR_PRODUCTS = "+avx2" in _FEATURES

_INT32 = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.is_float = isinstance(dtype, types.Float)
        super().__init__(name=f"Vector({dtype} x {LANES})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


class _Emitter:
    """What an operation needs to write its instructions."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.builder, self.kinds = context, builder, signature.args
        self.result = context.get_value_type(signature.return_type)

    def call(self, name: str, *args: Any, result: Any = None) -> Any:
        kind = ir.FunctionType(result or self.result, [arg.type for arg in args])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, args)

    def address(self, array: Any, offset: Any, position: int = 0) -> Any:
        """`array` and `offset` are the operation's arguments at `position` and the next."""
        data = self.context.make_array(self.kinds[position])(self.context, self.builder, array).data
        offset = self.context.cast(self.builder, offset, self.kinds[position + 1], types.intp)
        return self.builder.gep(data, [offset], inbounds=True)

    def addresses(self, array: Any, offsets: Any) -> list[Any]:
        data = self.context.make_array(self.kinds[0])(self.context, self.builder, array).data
        lanes = [self.builder.extract_element(offsets, _INT32(lane)) for lane in range(LANES)]
        return [self.builder.gep(data, [self.builder.zext(at, ir.IntType(64))]) for at in lanes]

    def store_apart(self, first: Any, stride: Any, vectors: list[Any]) -> None:
        for i, vector in enumerate(vectors):
            address = self.builder.gep(first, [self.builder.mul(stride, stride.type(i))])
            self.builder.store(vector, self.builder.bitcast(address, vector.type.as_pointer()), 1)

    def shuffle(self, a: Any, b: Any, lanes: list[int]) -> Any:
        return self.builder.shuffle_vector(a, b, ir.VectorType(_INT32, len(lanes))(lanes))

    def spread(self, scalar: Any) -> Any:
        one = self.builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, _INT32(0))
        return self.shuffle(one, one, [0] * LANES)

    def compare(self, relation: str, a: Any, b: Any) -> Any:
        if self.kinds[0].is_float:
            return self.builder.fcmp_ordered(relation, a, b)
        return self.builder.icmp_signed(relation, a, b)

    def first_lanes(self, count: Any) -> Any:
        lanes = ir.VectorType(_INT32, LANES)(list(range(LANES)))
        return self.builder.icmp_signed("<", lanes, self.spread(self.builder.trunc(count, _INT32)))


def _operation(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make a kernel function of `emit(emitter, *values)`; `result(*types)` is its return type."""

    def define(emit: Callable[..., Any]) -> Any:
        def typed(_: Any, *kinds: Any) -> Any:
            def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                return emit(_Emitter(context, builder, signature), *values)

            return result(*kinds)(*kinds), generate

        # Numba reads the number of arguments from the signature.
        typed.__wrapped__ = emit  # type: ignore[attr-defined]
        typed.__name__ = emit.__name__
        return intrinsic(prefer_literal=True)(typed)

    return define


def _like_first(first: Any, *_: Any) -> Vector:
    return Vector(first.dtype)


def _suffix(vector: Any) -> str:
    return f"v{LANES}{vector.element.intrinsic_name}"


@_operation(_like_first)
def load(emit: _Emitter, array: Any, offset: Any) -> Any:
    """The `LANES` elements from `offset` on."""
    return emit.builder.load(emit.address(array, offset), typ=emit.result, align=1)


@_operation(_like_first)
def load_first(emit: _Emitter, array: Any, offset: Any, count: Any) -> Any:
    """Like `load`, but reads at most `count` elements; the other lanes are zero."""
    name, mask = f"llvm.masked.load.{_suffix(emit.result)}.p0", emit.first_lanes(count)
    return emit.call(name, emit.address(array, offset), _INT32(1), mask, emit.result(None))


@_operation(_like_first)
def splat(emit: _Emitter, array: Any, offset: Any) -> Any:
    """The element at `offset`, in every lane."""
    return emit.spread(emit.builder.load(emit.address(array, offset)))


@_operation(lambda scalar: Vector(types.unliteral(scalar)))
def spread(emit: _Emitter, scalar: Any) -> Any:
    """The scalar, in every lane."""
    return emit.spread(scalar)


@_operation(_like_first)
def zeros_like(emit: _Emitter, array: Any) -> Any:
    return emit.result(None)


@_operation(lambda: Vector(types.int32))
def lane_numbers(emit: _Emitter) -> Any:
    return emit.result(list(range(LANES)))


@_operation(lambda *_: types.void)
def store(emit: _Emitter, array: Any, offset: Any, vector: Any) -> Any:
    """Write the vector's bytes at `offset`, whatever the array's dtype."""
    address = emit.builder.bitcast(emit.address(array, offset), vector.type.as_pointer())
    emit.builder.store(vector, address, align=1)


@_operation(lambda *_: types.void)
def store_all(emit: _Emitter, array: Any, offset: Any, stride: Any, vectors: Any) -> Any:
    """Write a tuple of vectors, `stride` apart. A loop over a tuple would not be unrolled."""
    emit.store_apart(
        emit.address(array, offset), stride, cgutils.unpack_tuple(emit.builder, vectors)
    )


@_operation(lambda *_: types.void)
def copy_word(emit: _Emitter, target: Any, to: Any, source: Any, at: Any) -> Any:
    """Copy the bytes of one element between arrays of any dtypes."""
    word = emit.builder.load(emit.address(source, at, position=2))
    emit.builder.store(word, emit.builder.bitcast(emit.address(target, to), word.type.as_pointer()))


@_operation(lambda array, rows: Vector(array.dtype))
def gather(emit: _Emitter, array: Any, offsets: Any) -> Any:
    """The elements at a vector of offsets. Plain loads beat the gather instruction on many CPUs."""
    result = emit.result(None)
    for lane, address in enumerate(emit.addresses(array, offsets)):
        result = emit.builder.insert_element(result, emit.builder.load(address), _INT32(lane))
    return result


@_operation(lambda *_: types.void)
def scatter(emit: _Emitter, array: Any, offsets: Any, vector: Any) -> Any:
    """Write each lane at its own offset; of equal offsets, the last lane stays."""
    for lane, address in enumerate(emit.addresses(array, offsets)):
        emit.builder.store(emit.builder.extract_element(vector, _INT32(lane)), address)


@_operation(lambda bits: types.int64)
def count_bits(emit: _Emitter, bits: Any) -> Any:
    return emit.builder.ctpop(bits)


@_operation(lambda *_: types.void)
def prefetch(emit: _Emitter, array: Any, offset: Any) -> Any:
    """Start to fetch the cache line at `offset`."""
    address = emit.builder.bitcast(emit.address(array, offset), cgutils.voidptr_t)
    emit.call("llvm.prefetch.p0", address, _INT32(0), _INT32(3), _INT32(1), result=ir.VoidType())


@_operation(_like_first)
def fma(emit: _Emitter, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`. In int32 lanes, `a` and `b` are pairs of int16 and `*` is their dot product."""
    if emit.kinds[0].is_float:
        return emit.call(f"llvm.fmuladd.{_suffix(emit.result)}", a, b, c)
    pairs = [emit.builder.bitcast(v, ir.VectorType(ir.IntType(16), 2 * LANES)) for v in (a, b)]
    name = "llvm.x86.avx512.pmaddw.d.512" if LANES == 16 else "llvm.x86.avx2.pmadd.wd"
    return emit.builder.add(emit.call(name, *pairs), c)


@_operation(_like_first)
def minimum(emit: _Emitter, a: Any, b: Any) -> Any:
    return emit.builder.select(emit.compare("<", a, b), a, b)


@_operation(_like_first)
def maximum(emit: _Emitter, a: Any, b: Any) -> Any:
    return emit.builder.select(emit.compare(">", a, b), a, b)


@_operation(lambda a, b, then, otherwise: then)
def if_less(emit: _Emitter, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return emit.builder.select(emit.compare("<", a, b), then, otherwise)


@_operation(lambda *_: types.int64)
def at_most(emit: _Emitter, a: Any, b: Any) -> Any:
    """A bit for each lane, set where `a <= b`."""
    bits = emit.builder.bitcast(emit.compare("<=", a, b), ir.IntType(LANES))
    return emit.builder.zext(bits, emit.result)


@_operation(_like_first)
def sqrt(emit: _Emitter, vector: Any) -> Any:
    return emit.call(f"llvm.sqrt.{_suffix(emit.result)}", vector)


@_operation(_like_first)
def rint(emit: _Emitter, vector: Any) -> Any:
    return emit.call(f"llvm.rint.{_suffix(emit.result)}", vector)


@_operation(lambda vector: vector.dtype)
def total(emit: _Emitter, vector: Any) -> Any:
    """The sum of a float vector's lanes, added in a fixed order."""
    while (half := vector.type.count // 2) > 0:
        low, high = (emit.shuffle(vector, vector, list(range(at, at + half))) for at in (0, half))
        vector = emit.builder.fadd(low, high)
    return emit.builder.extract_element(vector, _INT32(0))


@_operation(lambda vector, dtype: Vector(dtype.instance_type))
def convert(emit: _Emitter, vector: Any, dtype: Any) -> Any:
    """Each lane's value in another dtype. At least one of the two must be a float."""
    source, target, builder = emit.kinds[0].dtype, emit.kinds[1].instance_type, emit.builder
    if not isinstance(target, types.Float):
        return builder.fptosi(vector, emit.result)
    if not isinstance(source, types.Float):
        return builder.sitofp(vector, emit.result)
    resize = builder.fpext if target.bitwidth > source.bitwidth else builder.fptrunc
    return resize(vector, emit.result)


@_operation(lambda vector, dtype: Vector(dtype.instance_type))
def reinterpret(emit: _Emitter, vector: Any, dtype: Any) -> Any:
    """The same bits, read as another dtype of the same size."""
    return emit.builder.bitcast(vector, emit.result)


@_operation(lambda *_: types.boolean)
def holds_floats(emit: _Emitter, array: Any) -> Any:
    """A constant, so that the branch not taken costs nothing."""
    return emit.result(isinstance(emit.kinds[0].dtype, types.Float))


@_operation(lambda a, b, step: types.UniTuple(a, 2))
def exchange(emit: _Emitter, a: Any, b: Any, step: Any) -> Any:
    """One round of a transposition, for a literal power of two `step`.

    In both results, the lanes whose number has the bit `step` clear come from `a` and the others
    from `b`. Combining the two lane by lane therefore halves `a` and `b` into one vector.
    """
    return cgutils.pack_array(emit.builder, _exchange(emit, a, b, emit.kinds[2].literal_value))


@_operation(lambda *_: types.void)
def transpose(
    emit: _Emitter, source: Any, at: Any, stride: Any, target: Any, to: Any, target_stride: Any
) -> Any:
    """Read `LANES` vectors, `stride` apart, and write their transpose in rising order."""
    builder, first, last = emit.builder, emit.address(source, at), emit.address(target, to, 3)
    kind = emit.context.get_value_type(Vector(emit.kinds[0].dtype))
    vectors = [
        builder.load(builder.gep(first, [builder.mul(stride, stride.type(i))]), typ=kind, align=1)
        for i in range(LANES)
    ]
    for bit in (1 << power for power in range(LANES.bit_length() - 1)):
        for i in (i for i in range(LANES) if not i & bit):
            vectors[i], vectors[i | bit] = _exchange(emit, vectors[i], vectors[i | bit], bit)
    emit.store_apart(last, target_stride, vectors)


def _exchange(emit: _Emitter, a: Any, b: Any, bit: int) -> list[Any]:
    low = [LANES + (lane ^ bit) if lane & bit else lane for lane in range(LANES)]
    high = [LANES + lane if lane & bit else lane ^ bit for lane in range(LANES)]
    return [emit.shuffle(a, b, low), emit.shuffle(a, b, high)]


def _define_operator(function: Any, for_floats: str, for_integers: str) -> None:
    def typer(_: Any) -> Any:
        return lambda a, b: a if isinstance(a, Vector) and a == b else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, for_floats if signature.args[0].is_float else for_integers)(*values)

    type_callable(function)(typer)
    lower_builtin(function, Vector, Vector)(generate)


_define_operator(operator.add, "fadd", "add")
_define_operator(operator.sub, "fsub", "sub")
_define_operator(operator.mul, "fmul", "mul")
_define_operator(operator.truediv, "fdiv", "sdiv")
_define_operator(operator.and_, "and_", "and_")
_define_operator(operator.or_, "or_", "or_")
