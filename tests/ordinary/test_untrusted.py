"""A pull request cannot make a command quote other files, wait for ever, or drive the terminal."""

import json
import os
from pathlib import Path

import pytest

SECRET = "hunter2secret"
KERNEL = "kernel void k(global int *p) { *p = 1; }\n"
COMMANDS = ["check", "check --explore", "check --format=sarif", "expand", "macros", "docs"]


def variants(**fields):
    return json.dumps({"variants": [{"id": "a", "file": "k.cl", **fields}]})


# Each file's text, or `-> TARGET` for a link.
REQUESTS = {
    "include": {"k.cl": '#include "../home/token"'},
    "include under -I": {"k.cl": "#include <token>", "k.cl.toml": 'include = ["../home"]'},
    "hidden file": {"k.cl": '#include ".git/config"'},
    "linked header": {"k.cl": '#include "a.h"', "a.h": "-> ../home/token"},
    "linked kernel": {"k.cl": "-> ../home/token"},
    "forced include": {"k.cl.toml": 'options = "-include ../home/token"'},
    "prepended": {"cltools.toml": 'prepend = ["../home/token"]'},
    "origin above": {"k.cl": '#include "../home/token"', "a.variants.json": variants(origin="../x")},
    "origin beside": {"a.variants.json": variants(origin="../home/x", file="../home/a.h", options="""-DH='"token"'""")},
    "claimed project": {"k.cl": '#include "../home/token"', "a.variants.json": variants(project="..")},
    "no origin": {"k.cl": '#include "../home/token"', "a.variants.json": variants(origin=None, file="../home/a.h", prepend=["k.cl"])},
    "another project's file": {"k.cl": '#include "../home/token"', "k.cl.toml": 'file = "../home/a.h"\nprepend = ["k.cl"]'},
    "linked spec": {"k.cl.toml": "-> ../home/token.toml"},
    "linked settings": {"cltools.toml": "-> ../home/token.toml"},
    "linked variants": {"a.variants.json": "-> ../home/token.json"},
    "profile": {"cltools.toml": 'profile = "../home/token.json"'},
    "host": {"k.cl": "constant int n = N;", "cltools.toml": 'host = "../home"'},
    "linked host": {"k.cl": "constant int n = N;", "host.py": "-> ../home/token.py"},
    "pipe as a header": {"k.cl": '#include "../home/pipe"'},
    "pipe as a kernel": {"k.cl": "-> ../home/pipe"},
    "pipe as variants": {"a.variants.json": "-> ../home/pipe"},
    "pipe as a profile": {"cltools.toml": 'profile = "../home/pipe"'},
}  # fmt: skip


@pytest.fixture
def home(folder):
    (folder / ".git").mkdir()
    (folder / ".git/config").write_text(SECRET)
    home = folder.with_name("home")
    home.mkdir()
    (home / "token").write_text(SECRET)
    (home / "token.toml").write_text(f"{SECRET} = 1")
    (home / "token.json").write_text(json.dumps({SECRET: 1}))
    (home / "token.py").write_text(f'"-DN={SECRET}"')
    (home / "a.h").write_text("#ifdef H\n#include H\n#endif\n")
    os.mkfifo(home / "pipe")
    return home


@pytest.mark.parametrize("name", REQUESTS)
def test_no_text_from_outside_is_shown(home, cltools, name):
    for file, text in ({"k.cl": KERNEL} | REQUESTS[name]).items():
        if text.startswith("-> "):
            os.symlink(text[3:], file)
        else:
            Path(file).write_text(text)
    assert cltools("check", ".")[0] != 0
    for command in COMMANDS:
        text = cltools(*command.split(), ".")[1]
        assert SECRET not in text and "internal error" not in text, command


@pytest.mark.parametrize("target", ["token.json", "pipe"])
def test_nor_through_a_linked_baseline(home, cltools, target):
    Path("k.cl").write_text(KERNEL)
    os.symlink(home / target, "baseline.json")
    status, text = cltools("check", ".", "--baseline=baseline.json")
    assert (status, SECRET in text) == (2, False)


def test_a_stored_result_does_not_outlive_a_link_that_now_leads_outside(home, cltools):
    Path("k.cl").write_text(
        '#if __has_include("a.h")\n#include "a.h"\n#endif\n' + "int f() { return N; }" + KERNEL
    )
    Path("inside.h").write_text("#define N 1")
    for target, status in ((home / "token", 1), ("inside.h", 0), (home / "token", 1)):
        os.symlink(target, "a.h")
        assert cltools("check", ".")[0] == status
        os.remove("a.h")


def test_a_reference_is_not_imported(folder, cltools):
    Path("k.cl").write_text(KERNEL)
    Path("k.py").write_text("open('ran', 'w')")
    Path("k.cl.toml").write_text(
        'tensors.p = { dtype = "int", shape = [1] }\n'
        'kernels.k = { global = [1], reference = "k.py:k" }'
    )
    assert {cltools(*command.split(), ".")[0] for command in [*COMMANDS, "padding"]} == {0}
    assert not Path("ran").exists()


@pytest.mark.parametrize("spec", ["", 'defines.A = ["\\u001b[2J", 1]', '"\\u001b[2J" = 1'])
def test_control_characters_do_not_reach_the_terminal(folder, cltools, spec):
    source = '#ifndef B\n#define B "\x1b[2J"\n#endif\nkernel void k() { B; N; }\n#error \x1b[2J\x9b'
    Path("\x1b[2J.cl").write_text(source, encoding="utf-8")
    if spec:
        Path("\x1b[2J.cl.toml").write_text(spec)
    for command in (
        *COMMANDS[:-1],
        "check --format=github",
        "check --format=json",
        "variants",
        "padding",
        "init",
    ):
        text = cltools(*command.split(), ".")[1]
        assert text and not {"\x1b", "\x9b"} & set(text), command
