"""The typing pass: one walk over the syntax tree, which checks it and makes the typed tree.

Types hold expressions, and expressions hold types and statements, so the pass is one object. It is
built in layers, each a class that extends the one before and names as abstract what it needs from
a later one. In order they are in `attributes`, `declarators`, `tags`, `initializers`, `calls`,
`intrinsics`, `expressions`, `prototypes`, `declarations`, `statements`, `functions` and `items`.
"""
