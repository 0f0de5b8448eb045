"""What the fuzzer feeds in: macro programs, broken kernels and broken specs."""

import copy
import json
import tomllib
from pathlib import Path

from hypothesis import strategies as st

from cltools.language.keywords import TYPE_WORDS
from cltools.preprocess.tokens import TOKEN
from tests.semantics.test_cases import FILES, cases

KERNELS = Path(__file__).parents[2] / "kernels"


def pick(words):
    return st.sampled_from(words.split())


def joined(parts, most, glue=" "):
    return st.lists(parts, max_size=most).map(glue.join)


def form(template, *parts):
    return st.builds(template.format, *parts)


# Macro programs that a compiler mostly takes.

_NAMES = pick("A B C F G V")
_ATOMS = _NAMES | pick(r"""x y z 1 2 0x1e 1.f + - . < "s\n" 'c' ??( ??! <: L'w' AB A1 __LINE__""")


def _text(atoms):
    def calls(inner):
        arguments = joined(joined(inner, 2), 3, ",")
        return form("{}({})", pick("F G V x"), arguments) | form("({})", inner)

    return joined(st.recursive(atoms, calls, max_leaves=5), 4)


_PASTE = form("{}{}{}", pick("x y A F"), pick("## ## %:%:"), pick("x y B 1"))
_BODY = _ATOMS | _PASTE | pick("x y x y #x %:y")
_VARIADIC = _BODY | pick("__VA_ARGS__ #__VA_ARGS__ ,##__VA_ARGS__")
_OPTIONAL = form(
    "{}__VA_OPT__({}){}",
    st.sampled_from(["", "", "#", "x##"]),
    _text(_VARIADIC),
    st.sampled_from(["", "", "##x"]),
)
_OPERAND = _NAMES | pick(
    "0 1 2 63 -1 1u 0xffffffffffffffff 9223372036854775807 'a' true defined(A)"
)
_CONDITION = st.recursive(
    _OPERAND,
    lambda inner: (
        form("{} {} {}", inner, pick("+ - * / % < >= == != & | ^ && ||"), inner)
        | form("({} {} {})", inner, pick("<< >>"), pick("0 1 31 63"))
        | form("{}({})", pick("- ! ~ +"), inner)
        | form("({} ? {} : {})", inner, inner, inner)
        | form("({}, {})", inner, inner)
    ),
    max_leaves=5,
)
_LINE = st.one_of(
    form("#define {} {}", pick("A B C AB"), _text(_ATOMS | _PASTE | pick("( ) ,"))),
    form("{}define {}(x,y) {}", pick("# %: ??="), pick("F G"), _text(_BODY)),
    form("#define {}(x) {}", pick("F G"), _text(_ATOMS | pick("x #x x##1"))),
    form("#define V(x,...) {}", _text((_VARIADIC | _OPTIONAL).filter(lambda t: ":y" not in t))),
    form("#undef {}", _NAMES),
    form('#pragma {}_macro("{}")', pick("push pop"), _NAMES),
    form("#if {}\nyes\n#else\nno\n#endif", _CONDITION),
    form("{};", _text(_ATOMS)),
    form("<% {} %> <: <<: :>;", _NAMES),
    form("{} /* c\n */ \\\n{};", _text(_ATOMS), _text(_ATOMS)),
)
_CALLS = "A B C F(A,2) G(G(1,),C) V(1) V(1,) V(,A,B)"
_EACH_MACRO = (
    f"\n#define S(...) #__VA_ARGS__\n#define X(...) S(__VA_ARGS__)\n{_CALLS} ; X({_CALLS})\n"
)
macro_programs = joined(_LINE, 8, "\n").map(lambda lines: lines + _EACH_MACRO)

# Text that no compiler takes.

_SCRAPS = (
    pick(
        r"""# ## ( ) , ... " ' \ /* */ // < > ??/ ??= %: %:%: ? : ; { } R"( )" $ @ 1e+ 0x 99999999999999999999
        defined __has_include __has_include_next __has_builtin _Pragma __VA_OPT__ __VA_ARGS__ __FILE__ __COUNTER__ once
        unroll push_macro pop_macro "k.cl" "h.h" <h.h> "" '' '\x' A F F( L u8 ² é"""
    )
    | pick(
        "define undef if ifdef elif else endif include include_next import line pragma error 7"
    ).map("\n#{} ".format)
    | st.sampled_from(["\n", " ", "\r", "\f", "\\\n", "\x1a", "\x85", "\u2028", "\ufeff"])
    | st.characters(exclude_categories=["Cs"])
)


def _spliced(text, edits):
    for at, length, scrap in edits:
        at %= len(text) + 1
        text = text[:at] + scrap + text[at + length :]
    return text


_PLACES = st.integers(0, 1 << 16)
_EDITS = st.lists(st.tuples(_PLACES, st.integers(0, 3), joined(_SCRAPS, 3, "")), max_size=4)
broken_programs = st.builds(_spliced, macro_programs, _EDITS) | joined(_SCRAPS, 20)
options = joined(
    pick(
        r"""-D -U -I -DA -DA=1 -DF(x)=#x -DF(x)=x## -DB=/* -DC="a -DC='a' -DV(...)=__VA_OPT__( -UA -DA=\
        -Ddefined -include h.h -isystem . -cl-std=CL2.0 -cl-std= -w A -DA=1-DB -DA=é"""
    ),
    3,
)

# Kernels with a few tokens changed.

_WORDS = st.sampled_from(sorted(TYPE_WORDS)) | pick(
    """( ) [ ] { } , ; : ? . -> ... * & + - ! ~ ++ = += / % << == && ^ 0 1 -1 4294967296 1.5f 'a' "s"
    0x7fffffffffffffff 1e999 struct union enum typedef const static extern inline kernel global local
    constant private read_only pipe sizeof vec_step typeof A B F(1) N T größe __attribute__ aligned ext_vector_type
    reqd_work_group_size __auto_type L"w" _Alignas if else for while do switch case default goto break return xyzw s0 hi
    get_global_id vload4 convert_int4 as_float select printf __builtin_astype _Static_assert asm"""
)


def _seeds():
    """The type checker's own cases, each of which leans on one corner of the language."""
    return [code for file in FILES for code, _ in cases(file, "CL1.2")]


def _mutated(source, edits):
    tokens = TOKEN.findall(source)
    for at, length, new in edits:
        at %= len(tokens) + 1
        if isinstance(new, tuple):
            start = new[0] % (len(tokens) + 1)
            new = tokens[start : start + new[1]]
        tokens[at : at + length] = new
    return " ".join(tokens)


_NEW_TOKENS = st.lists(_WORDS, max_size=2) | st.tuples(_PLACES, st.integers(1, 6))
_TOKEN_EDITS = st.lists(st.tuples(_PLACES, st.integers(0, 2), _NEW_TOKENS), min_size=1, max_size=3)
kernels = st.builds(_mutated, st.sampled_from(_seeds()), _TOKEN_EDITS)
templates = form("{}\n#if {}\n{}\n#endif", joined(_LINE, 2, "\n"), _CONDITION, kernels)

# Documents with a few values changed.

_TERMS = pick(
    "0 1 -1 2.5 1e308 2**62 'a' '' [] [1,2] None True ... 1j min count VEC_SIZE DATA_TYPE x.y"
)
_FORMULAS = st.recursive(
    _TERMS,
    lambda inner: (
        form("({} {} {})", inner, pick("+ - * / // % ** << < == in and"), inner)
        | form("{}({})", pick("min max len int abs range round_up ceil_div"), joined(inner, 3, ","))
        | form("{}[{}]", inner, inner)
        | form("[{} for x in {}]", inner, inner)
    ),
    max_leaves=4,
)
_KEYS = pick(
    """matrix defines let ranges tensors kernels where file include prepend options dtype shape layout
    padding step start border range values macros image global local offset args bind after reference
    tolerance kernel label launches profile extensions exclude host origin names sizes count x"""
) | st.sampled_from(["", "a b", "\0"])
_VALUES = st.recursive(
    st.sampled_from([0, 1, -1, 7, 2**31, 2**63, 10**30, 0.5, float("inf"), float("nan"), True])
    | st.sampled_from(["", "{", "{}", "\0", "a\nb", "..", "/", "float", "half4", "bfyx", "a.py:f"])
    | _KEYS
    | form("{{{}}}", _FORMULAS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=2),
    max_leaves=4,
)


def _places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])


def changed(document, edits):
    document = copy.deepcopy(document)
    for at, action, key, value in edits:
        if places := list(_places(document)):
            holder, old = places[at % len(places)]
            if action == "remove":
                del holder[old]
            elif action == "add" and isinstance(holder, dict):
                holder[key] = copy.deepcopy(value)
            else:
                holder[old] = copy.deepcopy(value)
    return document


document_edits = st.lists(
    st.tuples(_PLACES, pick("change change add remove"), _KEYS, _VALUES), min_size=1, max_size=2
)


def _small(spec):
    """Only the first value of each axis, so that a case takes milliseconds."""
    for table in ("matrix", "defines"):
        axes = spec.get(table, {})
        axes |= {name: values[:1] for name, values in axes.items() if isinstance(values, list)}
    spec.pop("where", None)
    for kernel in spec["kernels"].values():
        kernel.pop("where", None)
    return spec


SPECS = {path.name: _small(tomllib.loads(path.read_text())) for path in KERNELS.glob("*.cl.toml")}


def as_toml(document):
    def inline(value):
        if isinstance(value, dict):
            return f"{{{', '.join(pairs(value))}}}"
        if isinstance(value, list):
            return f"[{', '.join(map(inline, value))}]"
        return repr(value) if isinstance(value, float) else json.dumps(value)

    def pairs(table):
        return (f"{json.dumps(key)} = {inline(value)}" for key, value in table.items())

    return "\n".join(pairs(document))
