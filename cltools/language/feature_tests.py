"""What `#if` can ask the compiler, as in `__has_attribute(packed)`."""

_C11 = ("c_alignas", "c_alignof", "c_generic_selections", "c_static_assert")
_FEATURES = ("attribute_ext_vector_type", "attribute_overloadable")
# question: the names for which the answer is yes. clang has more, which cltools cannot check.
FEATURE_TESTS: dict[str, tuple[str, ...]] = {
    "__has_builtin": tuple(
        f"__builtin_{name}"
        for name in (
            *("assume", "choose_expr", "clz", "convertvector", "ctz", "expect", "offsetof"),
            *("astype", "popcount", "shufflevector", "trap", "types_compatible_p", "unreachable"),
        )
    ),
    "__has_attribute": (
        *("aligned", "always_inline", "const", "ext_vector_type", "noinline", "opencl_unroll_hint"),
        *("overloadable", "packed", "pure", "reqd_work_group_size", "unused", "vec_type_hint"),
        *("fallthrough", "intel_reqd_sub_group_size", "vector_size", "work_group_size_hint"),
    ),
    "__has_feature": _FEATURES,
    "__has_extension": (*_FEATURES, *_C11),
    "__has_c_attribute": (),
    "__has_declspec_attribute": (),
    "__has_warning": (),
}


def has_feature(question: str, name: str) -> bool:
    """`__packed__` is another spelling of `packed`."""
    is_wrapped = name.startswith("__") and name.endswith("__")
    return (name[2:-2] if is_wrapped else name) in FEATURE_TESTS[question]
