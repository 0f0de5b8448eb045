"""The reserved words and built-in type names of OpenCL C."""

# name: bytes
INTEGER_TYPES = {
    prefix + name: size
    for name, size in (("char", 1), ("short", 2), ("int", 4), ("long", 8))
    for prefix in ("", "u")
}
FLOAT_TYPES = {"half": 2, "float": 4, "double": 8}
VECTOR_WIDTHS = (2, 3, 4, 8, 16)
TYPE_ALIASES = {
    "size_t": "ulong",
    "uintptr_t": "ulong",
    "ptrdiff_t": "long",
    "intptr_t": "long",
    "cl_mem_fence_flags": "uint",
}
OPAQUE_TYPES = (
    *("image1d_t", "image1d_array_t", "image1d_buffer_t", "image2d_t", "image2d_array_t"),
    *("image2d_depth_t", "image2d_array_depth_t", "image3d_t", "sampler_t", "event_t"),
)
TYPE_ALIASES_SINCE_2_0 = {
    "memory_order": "uint",
    "memory_scope": "uint",
    "atomic_flag": "int",
    **{f"atomic_{name}": name for name in ("int", "uint", "long", "ulong", "float", "double")},
}

# These combine, as in `unsigned long int`. Every other type name acts as a typedef.
TYPE_WORDS = frozenset(
    {"void", "bool", "_Bool", "char", "short", "int", "long", "signed", "unsigned", *FLOAT_TYPES}
)


def _spellings(*words: str) -> dict[str, str]:
    return {spelling: word for word in words for spelling in (word, f"__{word}")}


ADDRESS_SPACES = _spellings("global", "local", "constant", "private") | {"__generic": "generic"}
# spelling: meaning
QUALIFIERS = {
    **ADDRESS_SPACES,
    **_spellings("kernel", "read_only", "write_only", "read_write"),
    **_spellings("const", "volatile", "restrict", "inline"),
    **{f"__{word}__": word for word in ("const", "volatile", "restrict", "inline")},
    **{word: word for word in ("typedef", "static", "extern", "register", "auto")},
}


def built_in_type_names(standard: int) -> frozenset[str]:
    scalars = (*INTEGER_TYPES, *FLOAT_TYPES)
    vectors = (f"{name}{width}" for name in scalars for width in VECTOR_WIDTHS)
    newer = TYPE_ALIASES_SINCE_2_0 if standard >= 200 else {}
    return frozenset((*scalars, *vectors, *TYPE_ALIASES, *OPAQUE_TYPES, *newer)) - TYPE_WORDS
