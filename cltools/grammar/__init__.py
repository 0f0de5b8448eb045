"""OpenCL C as a lark grammar, and the syntax tree it yields."""
