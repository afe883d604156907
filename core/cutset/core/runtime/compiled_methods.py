"""Compiling the methods of ordinary classes, so that a kernel can run them without a second copy.

Numba compiles functions, and not methods. So `thing.method(x)` and `thing.property` are rewritten as the
calls `method(thing, x)` and `property(thing)`, in which `thing` is a named tuple. A member is found by its
name alone, and not by the type of `thing`.
"""

import ast
import inspect
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import wraps
from textwrap import dedent
from types import CodeType, FunctionType
from typing import Any

from numba import njit
from numba.extending import overload, register_jitable

from cutset.core.runtime.jit import OPTIONS


@dataclass
class MethodCompiler(ast.NodeTransformer):
    """Compiles a method with the members, and the plain functions of Cutset, that it leads to."""

    classes: Sequence[type]
    """A member is that of the first class to have its name."""
    inlined: Collection[str]
    """The methods that become part of their callers. That saves time where they lead to a large kernel."""
    recursive: Collection[str]
    """The methods that call themselves, which they may do only directly or through inlined ones."""
    _compiled: dict[Any, Any] = field(default_factory=dict)

    def for_kernels(self, method: Callable[..., Any]) -> Callable[..., Any]:
        """Return a function that only kernels can call. No source is read until one of them is compiled."""

        @wraps(method)
        def implementation(*types: Any) -> Any:
            return self._link(self._rewritten(method))

        def stand_in(*arguments: Any) -> Any:
            raise TypeError(f"only a kernel can call the compiled {method.__name__}")

        overload(stand_in, jit_options=OPTIONS, strict=False)(implementation)
        return stand_in

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if isinstance(called := node.func, ast.Attribute) and inspect.isfunction(self._member(called.attr)):
            return _call(called, node.args, node.keywords)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        return _call(node, [], []) if isinstance(self._member(node.attr), property) else node

    def visit_Delete(self, node: ast.Delete) -> ast.AST:
        """Numba has no `del`, and frees an array after its last use."""
        return ast.Pass()

    def _member(self, name: str) -> Any:
        return next((getattr(owner, name) for owner in self.classes if hasattr(owner, name)), None)

    def _rewritten(self, function: Any) -> FunctionType:
        """Return a copy of a function, with globals of its own, in which members are called as functions."""
        original = function.__code__
        tree = self.visit(ast.parse(dedent(inspect.getsource(function))))
        ast.increment_lineno(ast.fix_missing_locations(tree), original.co_firstlineno - 1)
        module = compile(tree, original.co_filename, "exec")
        code = next(item for item in module.co_consts if isinstance(item, CodeType))
        return FunctionType(code, dict(function.__globals__), None, function.__defaults__)

    def _link(self, function: FunctionType) -> FunctionType:
        """Give a rewritten function the compiled form of everything that it calls."""
        scope = function.__globals__
        for name in function.__code__.co_names:
            found = self._member(name[1:]) if name.startswith(".") else scope.get(name)
            found = found.fget if isinstance(found, property) else found
            if inspect.isfunction(found) and found.__module__.startswith("cutset."):
                scope[name] = self._compile(found)
        return function

    def _compile(self, function: FunctionType) -> Any:
        if function not in self._compiled:
            name, copy = function.__name__, self._rewritten(function)
            if name in self.inlined or name in self.recursive:
                inline = "always" if name in self.inlined else "never"
                self._compiled[function] = njit(**OPTIONS, no_cpython_wrapper=True, inline=inline)(copy)
            else:
                # Unlike `njit`, this does not compile a function again for each constant that it is given.
                self._compiled[function] = register_jitable(**OPTIONS)(copy)
            self._link(copy)
        return self._compiled[function]


def _call(member: ast.Attribute, arguments: list[ast.expr], keywords: list[ast.keyword]) -> ast.AST:
    """Return the call of a member as a function. The dot keeps its name apart from those of real globals."""
    function = ast.Name(f".{member.attr}", ast.Load())
    return ast.copy_location(ast.Call(function, [member.value, *arguments], keywords), member)
