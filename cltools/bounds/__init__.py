"""Which bytes each access of a launch can touch.

`evaluator/` follows the kernel once for all work-items, and records each access as an offset and
the conditions that lead to it. Both are written in the form that `terms/` defines. `tensors/`
splits the offsets into coordinates. `verdicts.py` puts each limit on an access as a question to
`solving/`, and `rules/` words the answers. `examination.py` does all of this for one launch.
"""
