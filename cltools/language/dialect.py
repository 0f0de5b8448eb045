"""The language that one variant is written in."""

from msgspec import Struct

_STANDARDS = {"1.1": 110, "1.2": 120, "2.0": 200, "3.0": 300}
# Part of OpenCL C 2.0, optional in 3.0, and absent before.
_OPTIONAL_SINCE_3_0 = frozenset(
    f"__opencl_c_{name}"
    for name in (
        *("generic_address_space", "program_scope_global_variables", "read_write_images"),
        *("pipes", "device_enqueue", "work_group_collective_functions"),
        *("atomic_order_seq_cst", "atomic_scope_device", "atomic_scope_all_devices"),
    )
)


class Dialect(Struct, frozen=True):
    # 120 for OpenCL C 1.2.
    standard: int = 120
    # The extensions and optional features of the device, named as their macros are.
    features: frozenset[str] = frozenset()
    # Options other than `-D`, `-U`, `-I` and `-cl-std`.
    flags: tuple[str, ...] = ()

    def has(self, need: str) -> bool:
        """`need` is the least standard, such as "2.0", or a feature's macro."""
        if need in _STANDARDS:
            return self.standard >= _STANDARDS[need]
        if need in _OPTIONAL_SINCE_3_0 and self.standard < 300:
            return self.standard == 200
        return need in self.features

    def lacks(self, needs: str) -> str:
        """The first unmet need, in words, or "". Spaces join needs, and `|` joins alternatives."""
        for need in needs.split():
            options = need.split("|")
            if not any(map(self.has, options)):
                return self._described(options[0])
        return ""

    def _described(self, need: str) -> str:
        if need in _STANDARDS:
            return f"-cl-std=CL{need}"
        if need in _OPTIONAL_SINCE_3_0 and self.standard < 300:
            return f"-cl-std=CL2.0, or -cl-std=CL3.0 on a device with {need}"
        return f"a device with {need}"
