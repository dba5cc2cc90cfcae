"""Guards in Vyper, found in the compiler's own syntax tree."""

import re
from itertools import accumulate

from vyper import ast

# An operand still runs, since some of them move money.
EDITS = {"true": "(({}) or True)", "false": "(({}) and False)", "zero": "0", "gone": "pass"}
EDITS |= {"unlocked": "", "unlisted": "0x0000000000000000000000000000000000000001"}
CHECKS = re.compile(r"\w+\.(require_\w+|charge)\(")


def sites(source):
    """Start, end, edit, function and message of each."""
    lines = [0, 0, *accumulate(map(len, source.splitlines(keepends=True)))]
    for function in ast.parse_to_ast(source).get_children(ast.FunctionDef):
        for node, edit in _edits(function):
            if edit == "true" and _bounds(node):
                continue  # each of its parts is tried
            start = lines[node.lineno] + node.col_offset - (edit == "unlocked")  # with its @
            end = lines[node.end_lineno] + node.end_col_offset
            message = getattr(getattr(node.get_ancestor(ast.Assert), "msg", None), "value", "")
            yield start, end, edit, function.name, message


def _bounds(node):
    """The parts of one comparison that stands for several."""
    match node:
        case ast.Compare(right=ast.List(elements=elements)):
            return [(element, "unlisted") for element in elements]
        case ast.Compare(left=ast.Call(func=ast.Name(id="max"), args=bounded)):
            return [(argument, "zero") for argument in bounded]
    return []


def _edits(function):
    for decorator in function.decorator_list:
        if decorator.get("id") == "nonreentrant":
            yield decorator, "unlocked"
    for node in function.get_descendants():
        match node:
            case ast.Assert(test=ast.IfExp() as choice):
                yield from ((choice.body, "true"), (choice.orelse, "true"))
            case ast.Assert(test=test) if not isinstance(test.get("op"), ast.And):
                yield test, "true"
            case ast.BoolOp():
                neutral = "true" if isinstance(node.op, ast.And) else "false"
                yield from ((operand, neutral) for operand in node.values)
            case ast.Compare():
                yield from _bounds(node)
            case ast.If(body=[ast.Return()]):
                yield from ((node.test, "true"), (node.test, "false"))
            case ast.Raise():
                yield node, "gone"
            case ast.Expr() if CHECKS.match(node.node_source_code):
                yield node, "gone"
