"""The sized types of v7, which the generator knows by their spelling."""

import re

WIDTHS = [1, 2, 3, 4, 7, 8, 8, 9, 15, 16, 17, 31, 32, 33, 48, 63, 64, 64]


class NamedType(str):
    """An enumeration or a structure. Each field is a name, a type, and a length if it is an array."""

    def __new__(cls, name, values=(), codes=None, fields=()):
        self = super().__new__(cls, name)
        self.values, self.fields = values, fields
        items = [f"{value} = {code}" for value, code in zip(values, codes, strict=True)] if codes else list(values)
        items += [f"{field}{f'[{length}]' * bool(length)} : {type_}" for field, type_, length in fields]
        self.definition = f"{'struct' if fields else 'enum'} {{ {', '.join(items)} }}"
        return self


def some_sized_type(rng):
    size = f"[{rng.choice(WIDTHS)}]" if rng.random() < 0.75 else rng.choice([1, 3, 5, 10, 100, 1000, 70000])
    return f"{rng.choice(['unsigned', 'signed'])}<{size}>"


def some_vector_type(rng):
    return f"bool[{rng.choice(WIDTHS)}]"


def bounds(type_):
    """The lowest and highest values of a sized number type; None for any other type."""
    match = re.fullmatch(r"(un)?signed<(\[?)(\d+)\]?>", type_)
    if not match:
        return None
    signed, size = not match[1], int(match[3])
    size = 1 << size - signed if match[2] else size
    return -size * signed, size - 1


def vector_width(type_):
    """0 for any type but a bit vector."""
    match = re.fullmatch(r"bool\[(\d+)\]", type_)
    return int(match[1]) if match else 0


def width(low, high):
    return max(~low, high, 0).bit_length() + 1 if low < 0 else max(1, high.bit_length())


def filled(low, high):
    """The range of all the numbers that take as many bits as these."""
    bits = width(low, high)
    return (-(1 << bits - 1), (1 << bits - 1) - 1) if low < 0 else (0, (1 << bits) - 1)


def some_number(rng, low, high):
    return rng.choice([low, high, rng.randint(low, high), max(low, min(high, rng.randint(-3, 9)))])


def vector_literal(rng, bits):
    value = some_number(rng, 0, (1 << bits) - 1)
    return f"'x{value:0{bits // 4}X}" if bits % 4 == 0 else f"'b{value:0{bits}b}"


def is_aggregate(type_):
    return vector_width(type_) > 64 or bool(getattr(type_, "fields", ()))
