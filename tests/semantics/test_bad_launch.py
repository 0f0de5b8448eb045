import pytest

from tests.support import findings

REQUIRED = "__attribute__((reqd_work_group_size(8, 1, 1)))"
UNEVEN = {"global": [10], "local": [4]}
# the kernel's attribute, the options, the launch, and part of the message if it is refused
LAUNCHES = [
    ("", "", UNEVEN, "not a multiple"),
    ("", "-cl-std=CL2.0", UNEVEN, None),
    ("", "-cl-std=CL2.0 -cl-uniform-work-group-size", UNEVEN, "not a multiple"),
    ("", "", {"global": [8], "args": {}}, "nothing is bound"),
    (REQUIRED, "", {"global": [8], "local": [4]}, "`local` is [4]"),
    (REQUIRED, "", {"global": [8]}, "has no `local`"),
    (REQUIRED, "", {"global": [8], "local": [8]}, None),
    (REQUIRED, "", {"global": [8, 3], "local": [8, 1]}, None),
]


@pytest.mark.parametrize(("attribute", "options", "launch", "refusal"), LAUNCHES)
def test_only_a_launch_that_opencl_would_refuse_is_an_error(
    tmp_path, attribute, options, launch, refusal
):
    launches = [{"kernel": "k", "args": {"n": 1}, **launch}]
    found = findings(tmp_path, f"kernel {attribute} void k(int n) {{}}", options, launches)
    expected = [("bad-launch", 1, True)] if refusal else []
    assert [(each.rule, each.line, refusal in each.message) for each in found] == expected
