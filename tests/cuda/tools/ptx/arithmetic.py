"""What PTX's instructions compute, for all of a block's threads at once.

A register holds 64 bits a thread. Only what the engine compiles to is here; the rest is refused.
"""

import operator

import numpy as np

_KINDS = {"s": "i", "u": "u", "b": "u", "f": "f"}
_SMALLEST_NORMAL = np.finfo(np.float32).smallest_normal
_COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


def dtype_of(ptx_type):
    if ptx_type == "pred":
        return np.dtype(bool)
    return np.dtype(f"{_KINDS[ptx_type[0]]}{int(ptx_type[1:]) // 8}")


def value_of(bits, dtype):
    return bits.astype(np.uint32).view(dtype) if dtype == np.float32 else bits.astype(dtype)


def bits_of(values):
    return (values.view(np.uint32) if values.dtype == np.float32 else values).astype(np.uint64)


def operation(name, modifiers):
    """A function from the bits of an instruction's inputs to those of its result."""
    dtype = dtype_of(modifiers[-1])
    if name == "cvt":
        compute = _conversion(modifiers)
    elif name == "setp":
        compute = _comparison(modifiers[0])
    elif "wide" in modifiers or "hi" in modifiers:
        return _wide_product(name, modifiers[0], dtype)
    elif name in _ON_BITS:
        return _ON_BITS[name](dtype, modifiers)
    else:
        compute = _ON_VALUES[name]
    flush = _flushed if "ftz" in modifiers else lambda values: values
    return lambda *inputs: bits_of(flush(compute(*(flush(value_of(x, dtype)) for x in inputs))))


def _flushed(values):
    if values.dtype != np.float32:
        return values
    return np.where(abs(values) < _SMALLEST_NORMAL, values * 0, values)


def _conversion(modifiers):
    target = dtype_of(modifiers[-2])
    if "rzi" not in modifiers:
        return lambda x: x.astype(target)
    limits = np.iinfo(target)
    return lambda x: np.nan_to_num(x.astype(float)).clip(limits.min, limits.max).astype(target)


def _comparison(name):
    if name in ("num", "nan"):
        return lambda a, b: ((a != a) | (b != b)) == (name == "nan")
    compare = _COMPARISONS[name[:2]]
    if name.endswith("u"):
        return lambda a, b: compare(a, b) | (a != a) | (b != b)
    return lambda a, b: compare(a, b) & (a == a) & (b == b)


def _wide_product(name, part, dtype):
    wide = np.dtype(f"{dtype.kind}{2 * dtype.itemsize}") if dtype.itemsize < 8 else object
    shift = 8 * dtype.itemsize * (part == "hi")

    def multiply(a, b, addend=0):
        product = a.astype(dtype).astype(wide) * b.astype(dtype).astype(wide) >> shift
        return (product % 2**64 if wide is object else product).astype(np.uint64) + addend

    assert name in ("mul", "mad")
    return multiply


def _extreme(choose, merge_signs):
    """Between zeros, a minimum is -0 if either is, and a maximum +0. NaN loses to any number."""

    def compute(a, b):
        if a.dtype != np.float32:
            return choose(a, b)
        tied = merge_signs(a.view(np.uint32), b.view(np.uint32)).view(np.float32)
        return np.where(a == b, tied, choose(a, b))

    return compute


def _divide(a, b):
    return a / b if a.dtype == np.float32 else (a - np.fmod(a, b)) // b


def _shift(direction):
    """NumPy, as PTX, gives all sign bits or all zeros for a shift past the width."""

    def make(dtype, _):
        def shift(a, count):
            return bits_of(direction(a.astype(dtype), np.minimum(_word(count), 64).astype(dtype)))

        return shift

    return make


def _word(bits):
    return bits & 0xFFFFFFFF


def _funnel_shift(_, modifiers):
    def shift(low, high, count):
        count = count & 31 if "wrap" in modifiers else np.minimum(_word(count), 32)
        both = high << 32 | _word(low)
        return both << count >> 32 if "l" in modifiers else both >> count

    return shift


def _insert_field(field, base, start, length):
    mask = (1 << (length & 255)) - 1 << (start & 255)
    return base & ~mask | field << (start & 255) & mask


def _extract_field(dtype, _):
    def extract(bits, start, length):
        spare = 64 - (length & 255)
        at_top = (bits_of(bits.astype(dtype)) >> (start & 255) << spare).astype(f"{dtype.kind}8")
        return bits_of(at_top >> spare.astype(at_top.dtype))

    return extract


def _permute_bytes(low, high, selectors):
    both, result = high << 32 | _word(low), 0
    for place in range(4):
        selector = selectors >> 4 * place
        byte = both >> (selector & 7) * 8 & 255
        result |= np.where(selector & 8, (byte >> 7) * 255, byte) << 8 * place
    return result


def _reverse_bits(dtype, _):
    assert dtype.itemsize == 4
    return lambda bits: sum((bits >> place & 1) << 31 - place for place in range(32))


def _zeros_above_highest_bit(dtype, modifiers):
    assert (dtype, modifiers[0]) == (np.uint32, "shiftamt")
    return lambda bits: bits_of(np.where(_word(bits), 32 - np.frexp(_word(bits))[1], -1))


_ON_VALUES = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "mad": lambda a, b, c: a * b + c,
    "div": _divide,
    "rem": np.fmod,
    "rcp": np.reciprocal,
    "sqrt": np.sqrt,
    "neg": operator.neg,
    "abs": abs,
    "min": _extreme(np.fmin, operator.or_),
    "max": _extreme(np.fmax, operator.and_),
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "not": operator.invert,
}
_ON_BITS = {
    "mov": lambda *_: lambda bits: bits,
    "selp": lambda *_: lambda a, b, condition: np.where(condition, a, b),
    "shl": _shift(operator.lshift),
    "shr": _shift(operator.rshift),
    "shf": _funnel_shift,
    "bfi": lambda *_: _insert_field,
    "bfe": _extract_field,
    "brev": _reverse_bits,
    "bfind": _zeros_above_highest_bit,
    "prmt": lambda *_: _permute_bytes,
}
