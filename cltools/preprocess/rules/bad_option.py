"""bad-option: an option string that the compiler would refuse or misread.

Hosts build the string by concatenation, so the usual fault is a missing space. A `-cl-std` that the
device of `--profile` does not take is reported too.

    -DROWS=4-DCOLUMNS=8

Fix: correct the string where the host builds it.
"""

from cltools.diagnostic import COMMAND_LINE, Diagnostic
from cltools.spec.options import Problem


def bad_option(problem: Problem) -> Diagnostic:
    message, symbols = problem
    return Diagnostic(
        rule="bad-option",
        severity="error",
        message=message,
        file=COMMAND_LINE,
        line=0,
        column=0,
        symbols=symbols,
    )
