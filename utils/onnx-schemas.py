"""Prints frontend/onnx/schemas.inc: the signature of each version of each of ONNX's operators.

    python utils/onnx-schemas.py NEWEST_OPSET > frontend/onnx/schemas.inc

frontend/onnx/schemas.h explains the rows. A version that changes no signature gets none."""

import sys

from onnx import TensorProto, defs, helper

SEQUENCE_BIT, OPTIONAL_BIT = 30, 31


def type_bit(name: str) -> int:
    if name.startswith("tensor("):
        elem: int = TensorProto.DataType.Value(name.removeprefix("tensor(")[:-1].upper())
        return 1 << elem
    return 1 << (OPTIONAL_BIT if name.startswith("optional") else SEQUENCE_BIT)


def signature(schema: defs.OpSchema) -> str:
    if schema.deprecated:
        return ".deprecated = true"
    variables: dict[str, int] = {}

    def spell(port: defs.OpSchema.FormalParameter) -> str:
        variables.setdefault(port.type_str, sum({type_bit(name) for name in port.types}))
        letter = chr(ord("a") + list(variables).index(port.type_str))
        if port.option == defs.OpSchema.FormalParameterOption.Variadic:
            return letter + ("*" if port.is_homogeneous else "+")
        return letter + ("?" if port.option == defs.OpSchema.FormalParameterOption.Optional else "")

    attributes = " ".join(sorted(schema.attributes))
    inputs, outputs = ("".join(map(spell, ports)) for ports in (schema.inputs, schema.outputs))
    types = ", ".join(map(hex, variables.values()))
    return f'"{attributes}", "{inputs}", "{outputs}", .types = {{{types}}}'


def main(newest: int) -> None:
    print("/* Written by utils/onnx-schemas.py. */\nstatic const Schema schemas[] = {")
    last = None
    own = [s for s in defs.get_all_schemas_with_history() if not s.domain]
    for schema in sorted(own, key=lambda s: (s.name, s.since_version)):
        row = schema.name, signature(schema)
        if row != last and schema.since_version <= newest:
            print(f'    {{"{schema.name}", {schema.since_version}, {row[1]}}},')
        last = row
    releases = helper.VERSION_TABLE
    versions = [next(r[1] for r in releases if r[2] >= opset) for opset in range(newest + 1)]
    print(f"}};\nstatic const int ir_versions[] = {{{', '.join(map(str, versions))}}};")


if __name__ == "__main__":
    main(int(sys.argv[1]))
