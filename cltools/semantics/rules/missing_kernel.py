"""missing-kernel: a kernel that the host launches is not in the program.

The build succeeds, and `clCreateKernel` fails later. Usually a guard dropped the kernel because
one of its macros was not passed, and the finding names that macro.

    #if defined(WIDTH)
    kernel void scale(global float *x) { x[get_global_id(0)] *= WIDTH; }
    #endif

Fix: pass the macro that the guard tests, or correct the kernel's name in the spec.
"""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from cltools.diagnostic import Diagnostic
from cltools.preprocess.expansion import Expansion
from cltools.preprocess.origins import finding
from cltools.semantics.program import Program
from cltools.semantics.rules.guards import guard_advice, hidden_declarations

RULE = "missing-kernel"


def missing_kernels(
    names: Iterable[str], file: str, program: Program, expansion: Expansion
) -> Iterator[Diagnostic]:
    for name in dict.fromkeys(names):
        if name in program.kernels or name in program.unparsed_names:
            continue
        message = f"the kernel {name} is not in the program"
        if hidden := hidden_declarations(name, expansion):
            # Of several definitions, the one that is nearest to being compiled.
            nearest = min(hidden, key=lambda each: len(each.decision.causes))
            causes = nearest.decision.causes
            yield finding(
                nearest.declaration,
                RULE,
                message,
                symbols=causes,
                notes=(nearest.note(),),
                help=guard_advice(causes, expansion),
            )
        elif name in program.declared:
            token = expansion.tokens[program.declared[name][0]]
            yield finding(token, RULE, message, symbols=[name], help="it needs `kernel` and a body")
        else:
            similar = get_close_matches(name, program.kernels, n=1)
            present = ", ".join(program.kernels) or "none"
            yield Diagnostic(
                rule=RULE,
                severity="error",
                message=message,
                file=file,
                line=0,
                column=0,
                symbols=(name,),
                help=f"did you mean {similar[0]}?" if similar else f"its kernels are: {present}",
            )
