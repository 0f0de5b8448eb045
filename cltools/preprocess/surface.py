"""What a file shows before it is preprocessed, in live and dropped code alike."""

import re

from cltools.preprocess.tokens import Source

_KERNEL = re.compile(r"\b(?:__)?kernel\b[^;{}#]*?\b(?!__attribute)(\w+)\s*\((?=[^;{}]*\{)")
_ATTRIBUTE = re.compile(r"__attribute__\s*\(\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)\)")
_PLACEHOLDER = re.compile(r"\{%|(?<![=,{\s])\s*\{\{\s*[A-Za-z_][\w.]*\s*\}\}")


def spelt_kernels(source: Source) -> dict[str, int]:
    """The offset of each kernel whose keyword and name are written out, not made by a macro."""
    code = _ATTRIBUTE.sub(lambda attribute: " " * len(attribute[0]), source.code)
    return {match[1]: match.start(1) for match in _KERNEL.finditer(code)}


def template_placeholder(source: Source) -> str | None:
    """The first `{{name}}` or `{%`, other than where it could be a nested initializer."""
    match = _PLACEHOLDER.search(source.code) if "{{" in source.code or "{%" in source.code else None
    return match[0].strip() if match else None
