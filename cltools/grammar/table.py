"""The LALR parser for `opencl.lark`.

Building its table costs more than checking most files, so the table is cached. lark's own `cache=`
would load a pickle, which can run code; this stores the same data as MessagePack.
"""

import hashlib
from pathlib import Path

import lark
import msgspec
from lark.grammar import Rule
from lark.lexer import TerminalDef

from cltools import cache
from cltools.grammar.builder import Builder


def load_parser(use_cache: bool) -> lark.Lark:
    grammar = Path(__file__).with_name("opencl.lark").read_text(encoding="utf-8")
    key = f"{lark.__version__}{grammar}".encode()
    name = f"grammar-{hashlib.sha256(key).hexdigest()[:16]}"
    stored = (use_cache and cache.load(name)) or b""
    checksum, table = stored[:32], stored[32:]
    if checksum != hashlib.sha256(key + table).digest():
        table = _build_table(grammar)
        if use_cache:
            cache.store(name, hashlib.sha256(key + table).digest() + table)
    data, memo = msgspec.msgpack.decode(table)
    parser: lark.Lark = lark.Lark._load_from_dict(data, memo, transformer=Builder())  # type: ignore[no-untyped-call]
    return parser


def _build_table(grammar: str) -> bytes:
    parser = lark.Lark(grammar, parser="lalr", lexer="basic", start="item")
    # lark's names are a subclass of str, which MessagePack has to be told to accept.
    return msgspec.msgpack.encode(parser.memo_serialize([TerminalDef, Rule]), enc_hook=str)
