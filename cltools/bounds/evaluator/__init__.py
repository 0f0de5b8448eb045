"""Follow a kernel for all work-items at once, and record its accesses.

The evaluator is one object, built in layers that each inherit from the one before: `machine`,
`builtins`, `transfers`, `places`, `expressions`, `loops`, `invariants` and `statements`.
`evaluation.py` runs it. A rehearsal is a pass over some code that is made to learn what the code
changes: it records no accesses, and the state is put back afterwards.
"""
