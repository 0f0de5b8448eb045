"""Declare variables, typedefs and functions."""

from abc import ABC
from collections.abc import Callable

from msgspec.structs import replace

from cltools.grammar import tree
from cltools.language.keywords import STORAGE_CLASSES
from cltools.semantics import typed, types
from cltools.semantics.environment.scopes import Prototype, Scopes
from cltools.semantics.operations.constness import varying_part
from cltools.semantics.operations.conversions import integer_value
from cltools.semantics.typer import placement
from cltools.semantics.typer.attributes import UNROLL_HINT, Attributes, requested_alignment
from cltools.semantics.typer.declarators import Parameter
from cltools.semantics.typer.expressions import Expressions
from cltools.semantics.typer.placement import Site
from cltools.semantics.types import ERROR, SAMPLER, VOID, Array, Qualified, Signature, Type

_OF_FUNCTIONS = frozenset({"kernel", "inline", "_Noreturn"})
_KERNEL_ATTRIBUTES = frozenset(
    {"reqd_work_group_size", "work_group_size_hint", "vec_type_hint", "intel_reqd_sub_group_size"}
)

# Takes a `Variable`'s fields in order. It may hand out one object for equal fields.
VariableMaker = Callable[..., typed.Variable]


class Declarations(Expressions, ABC):
    def __init__(self, scopes: Scopes, variable: VariableMaker) -> None:
        super().__init__(scopes)
        self.new_variable = variable
        self.in_kernel = False

    def declaration(self, node: tree.Declaration) -> typed.Declare:
        specifiers = node.specifiers
        if not node.declarators:
            match specifiers.named:
                case (tree.Record(fields=None) as record,):
                    self.declare_ahead(record)
        base, storage = self.specified(specifiers), self.storage(specifiers)
        shared = self.attributes(specifiers.attributes) if specifiers.attributes else {}
        variables = []
        for declarator in node.declarators:
            attributes = shared
            if declarator.attributes:
                attributes = self.attributes(specifiers.attributes + declarator.attributes)
            if storage != "typedef" and header_of(declarator):
                self.prototype(specifiers, base, declarator, attributes, is_definition=False)
                continue
            declared = self.derived(base, declarator)
            if attributes or specifiers.qualifiers:
                self._refuse_function_only(specifiers, declarator, attributes)
            if "aligned" in attributes:
                declared = replace(declared, aligned=requested_alignment(attributes))
            if storage == "typedef":
                self._typedef_name(declarator, declared)
            elif isinstance(declared.type, Signature):
                self._declare_function(
                    specifiers, declarator, declared.type, attributes, is_definition=False
                )
            else:
                variables.append(self._variable(specifiers, declarator, declared, storage))
        return typed.Declare(node.at, tuple(variables))

    def storage(self, node: tree.Specifiers) -> str:
        classes = node.qualifiers & STORAGE_CLASSES
        if not classes:
            return ""
        storage, *others = sorted(classes)
        if storage in ("auto", "register") or others:
            clash = f"`{storage}` and `{others[0]}` do not go together" if others else ""
            self.scopes.fault(node.at, clash or f"OpenCL C has no `{storage}`", rule="syntax-error")
        elif storage != "typedef":
            self.scopes.require(node.at, f"`{storage}`", "1.2")
        return storage

    def _refuse_function_only(
        self, specifiers: tree.Specifiers, node: tree.Declarator, attributes: Attributes
    ) -> None:
        if words := specifiers.qualifiers & _OF_FUNCTIONS or attributes.keys() & _KERNEL_ATTRIBUTES:
            self.scopes.fault(node.at, f"`{min(words)}` is for functions, and {node.name} is none")
        elif UNROLL_HINT in attributes:
            self.scopes.fault(node.at, f"{UNROLL_HINT} must come just before a loop")

    def _typedef_name(self, node: tree.Declarator, declared: Qualified) -> None:
        name = node.name or ""
        if node.initializer:
            self.scopes.fault(node.at, "a typedef cannot have an initializer", rule="syntax-error")
        earlier = self.scopes.declared_here(name)
        repeats = isinstance(earlier, Qualified) and (
            types.compatible(earlier.type, declared.type)
            and (earlier.space, earlier.const) == (declared.space, declared.const)
        )
        declared = replace(declared)  # an object of its own, for links to tell from its model
        self.scopes.declare(node.at, name, declared, repeats)
        self.scopes.anchor(node.at, declared, "type", declared.type)

    def _variable(
        self, specifiers: tree.Specifiers, node: tree.Declarator, declared: Qualified, storage: str
    ) -> tuple[typed.Variable, typed.Expression | None]:
        scopes, name, type = self.scopes, node.name or "", declared.type
        site = Site(scopes.depth, self.in_kernel, storage, node.initializer is not None)
        space = placement.space_of(declared, site, scopes.predeclared)
        if problem := placement.of_variable(declared, space, site, scopes.predeclared):
            scopes.fault(node.at, problem, specifiers)
        self.check_half(node.at, type, "a variable of type", specifiers)
        earlier = scopes.declared_here(name) if site.is_static else None
        if isinstance(earlier, typed.Variable) and _gives_length(earlier.type, type):
            type = earlier.type
        is_static = site.is_static or space == "constant"
        if storage == "extern" and scopes.depth:
            scopes.doubt(node.at, "an `extern` variable in a function is not followed")
        # Any function may take a static variable's address, so it counts as taken.
        traits = is_static, declared.const, is_static, is_static and site.is_initialized
        variable = self.new_variable(name, type, space, None, *traits)
        repeats = isinstance(earlier, typed.Variable) and _agrees(earlier, variable)
        scopes.declare(node.at, name, variable, repeats)
        scopes.anchor(node.at, variable, "variable", type)
        if node.initializer is None:
            return variable, None
        value = self.initial_value(node.initializer, type)
        if type is SAMPLER and isinstance(value, typed.Convert) and value.operand.type.size != 4:
            scopes.fault(value.at, "a sampler is made from a 32-bit integer", node.initializer)
        is_fixed = (declared.const or space == "constant") and not declared.volatile
        varying = varying_part(value) if is_static or is_fixed else None
        if varying and is_static and not problem:
            message = f"the initializer of {name} must be known when compiling"
            scopes.fault(varying.at, message, node.initializer)
        if isinstance(type, Array) and type.length is None:
            type = value.type
        if type is not variable.type or (is_fixed and not varying):
            constant = integer_value(value) if is_fixed and types.is_integer(type) else None
            is_fixed = is_fixed and not varying
            variable = self.new_variable(name, type, space, constant, *traits, is_fixed)
            scopes.names[name] = variable
            scopes.anchor(node.at, variable, "variable", type)
        return variable, value

    def prototype(
        self,
        specifiers: tree.Specifiers,
        base: Qualified,
        node: tree.Declarator,
        attributes: Attributes,
        is_definition: bool,
    ) -> tuple[Prototype, list[Parameter]]:
        header = header_of(node)
        assert header
        result = self.derived(base, replace(node, derivations=node.derivations[:-1]))
        parameters = self.parameters(header, is_definition)
        signature = self.signature(node.at, result, header, parameters)
        prototype = self._declare_function(specifiers, node, signature, attributes, is_definition)
        standard = self.scopes.predeclared.dialect.standard
        for at, _, declared, code in parameters if prototype.is_kernel else ():
            if problem := placement.of_kernel_parameter(declared, standard):
                self.scopes.fault(at, problem, code)
        return prototype, parameters

    def _declare_function(
        self,
        specifiers: tree.Specifiers,
        node: tree.Declarator,
        signature: Signature,
        attributes: Attributes,
        is_definition: bool,
    ) -> Prototype:
        scopes, name = self.scopes, node.name or ""
        new = Prototype(
            name,
            signature,
            "kernel" in specifiers.qualifiers,
            "static" in specifiers.qualifiers,
            "overloadable" in attributes,
            is_definition,
            attributes.get("reqd_work_group_size"),
            next(iter(attributes.get("intel_reqd_sub_group_size", ())), None),
        )
        known = scopes.names.get(name)
        overloads = known if isinstance(known, tuple) else ()
        earlier = next((each for each in overloads if _is_same_function(each, new)), None)
        clash = _clash(earlier, new) if earlier else ""
        new = _merged(earlier, new) if earlier else new
        if clash:
            scopes.fault(node.at, clash, specifiers, names=(name,), kind="redeclared")
        elif problem := _of_function(new, attributes, scopes.depth, node):
            scopes.fault(node.at, problem, specifiers, names=(name,))
        others = tuple(each for each in overloads if each is not earlier)
        scopes.declare(node.at, name, (*others, new), bool(overloads))
        meaning = name, signature.parameters
        if is_definition or not earlier:
            scopes.anchor(node.at, meaning, "kernel" if new.is_kernel else "function", signature)
        scopes.link(node.at, meaning)
        return new


def header_of(node: tree.Declarator) -> tree.Returning | None:
    """The parameters, if it declares a function."""
    last = node.derivations[-1] if node.derivations else None
    return last if isinstance(last, tree.Returning) else None


def _gives_length(earlier: Type, new: Type) -> bool:
    """Whether `new` is an array that leaves open the length which `earlier` has."""
    return isinstance(new, Array) and new.length is None and types.compatible(earlier, new)


def _agrees(earlier: typed.Variable, variable: typed.Variable) -> bool:
    """A static variable may be declared many times over, and defined once."""
    return (
        earlier.is_static
        and not (earlier.is_defined and variable.is_defined)
        and (earlier.space, earlier.const) == (variable.space, variable.const)
        and types.compatible(earlier.type, variable.type)
    )


def _is_same_function(earlier: Prototype, new: Prototype) -> bool:
    if not (earlier.is_overloadable or new.is_overloadable):
        return True
    return earlier.type.parameters == new.type.parameters and ERROR not in new.type.parameters


def _clash(earlier: Prototype, new: Prototype) -> str:
    is_sure = all(ERROR not in (each.type.result, *each.type.parameters) for each in (earlier, new))
    if is_sure and earlier.type != new.type:
        return f"{new.name} was declared as `{earlier.type}`, and is now `{new.type}`"
    if earlier.is_defined and new.is_defined:
        return f"{new.name} is defined twice"
    if earlier.is_overloadable != new.is_overloadable:
        return f"only one of the declarations of {new.name} is `overloadable`"
    if new.is_static and not earlier.is_static:
        return f"{new.name} was first declared without `static`"
    return ""


def _merged(earlier: Prototype, new: Prototype) -> Prototype:
    return replace(
        new,
        is_kernel=new.is_kernel or earlier.is_kernel,
        is_static=new.is_static or earlier.is_static,
        is_defined=new.is_defined or earlier.is_defined,
        work_group_size=new.work_group_size or earlier.work_group_size,
        sub_group_size=new.sub_group_size or earlier.sub_group_size,
    )


def _of_function(new: Prototype, attributes: Attributes, depth: int, node: tree.Declarator) -> str:
    if new.name == "main":
        return "no function can be named main"
    if node.initializer:
        return "a function cannot have an initializer"
    if new.type.variadic and new.name != "printf" and not new.name.startswith("__"):
        return "OpenCL C has no functions with `...`"
    if new.is_static and (new.is_kernel or depth):
        return f"{'a kernel' if new.is_kernel else 'a function inside another'} cannot be `static`"
    if new.is_kernel:
        is_void = new.type.result in (VOID, ERROR)
        return "" if is_void else f"a kernel must return `void`, not `{new.type.result}`"
    if misplaced := attributes.keys() & _KERNEL_ATTRIBUTES:
        return f"`{min(misplaced)}` is for kernels, and {new.name} is none"
    return ""
