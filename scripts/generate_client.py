"""Prints the client's methods, one for each RPC in a descriptor set. scripts/generate-protos runs it."""

import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor, MethodDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool

PACKAGE = "endpoint_comparison.v1"
SCALARS = {
    FieldDescriptor.TYPE_STRING: "str",
    FieldDescriptor.TYPE_BOOL: "bool",
    FieldDescriptor.TYPE_DOUBLE: "float",
    FieldDescriptor.TYPE_INT32: "int",
    FieldDescriptor.TYPE_INT64: "int",
}
CURSORS = {"page_token": "next_page_token", "before": "next_before"}
HEADER = '''# Generated from proto/ by scripts/generate-protos. Do not edit.
"""One method for each RPC, and for each list an `iter_` method that walks all its pages."""

from collections.abc import Generator, Iterable, Iterator
from datetime import datetime

from google.protobuf import empty_pb2, field_mask_pb2, timestamp_pb2

from crucible.client.calls import Calls
from crucible.v1 import {modules}


class Methods(Calls):'''


def module_of(file_name: str) -> str:
    return f"{Path(file_name).stem}_pb2"


def python_name(kind: Descriptor | EnumDescriptor) -> str:
    return f"{module_of(kind.file.name)}.{kind.name}"


def annotation(field: FieldDescriptor) -> str:
    if field.enum_type:
        one = f"{python_name(field.enum_type)} | str"
    elif field.message_type:
        one = python_name(field.message_type) + " | datetime" * (field.message_type.name == "Timestamp")
    else:
        one = SCALARS[field.type]
    return f"Iterable[{one}]" if field.is_repeated else one


def comments_in(file: FileDescriptorProto) -> Iterator[tuple[str, str]]:
    """Of methods and of messages' fields, by their full names."""
    for location in file.source_code_info.location:
        match list(location.path):
            case [FileDescriptorProto.SERVICE_FIELD_NUMBER, outer, 2, inner]:
                name = f"{file.service[outer].name}.{file.service[outer].method[inner].name}"
            case [FileDescriptorProto.MESSAGE_TYPE_FIELD_NUMBER, outer, 2, inner]:
                name = f"{file.message_type[outer].name}.{file.message_type[outer].field[inner].name}"
            case _:
                continue
        if location.leading_comments:
            yield f"{PACKAGE}.{name}", " ".join(location.leading_comments.split())


def docstring(method: MethodDescriptor, comments: dict[str, str]) -> str:
    paragraphs = [comments[method.full_name]] if method.full_name in comments else []
    fields = [field for field in method.input_type.fields if field.full_name in comments]
    paragraphs += [f"`{field.name}`: {comments[field.full_name]}" for field in fields]
    return f'"""{textwrap.indent(chr(10).join(textwrap.fill(text, 104) for text in paragraphs), " " * 8).strip()}"""'


def definitions(method: MethodDescriptor, comments: dict[str, str]) -> Iterator[str]:
    name = re.sub(r"(?<!^)(?=[A-Z])", "_", method.name).lower()
    fields, response = method.input_type.fields, python_name(method.output_type)
    described = docstring(method, comments).removeprefix('""""""')
    if method.client_streaming:
        kind = python_name(method.input_type)
        yield (
            f"    def {name}(self, requests: Iterable[{kind}], *, timeout_s: float | None = None) -> {response}:\n"
            f"        {described}\n"
            f'        return self._upload("{method.name}", {kind}, requests, {response}, timeout_s)'
        )
        return
    parameters = "".join(f"{field.name}: {annotation(field)} | None = None, " for field in fields)
    signature = f"(self, *, {parameters}timeout_s: float | None = None)"
    arguments = ", ".join(f"{field.name}={field.name}" for field in fields)
    call = f'"{method.name}", lambda: {python_name(method.input_type)}({arguments}), {response}, timeout_s'
    returns, how = (
        (f"Generator[{response}, None, None]", "_stream") if method.server_streaming else (response, "_unary")
    )
    yield f"    def {name}{signature} -> {returns}:\n        {described}\n        return self.{how}({call})"
    for cursor in CURSORS.keys() & method.input_type.fields_by_name.keys():
        items = method.output_type.fields[0]
        yield (
            f"    def iter_{items.name}{signature} -> Iterator[{python_name(items.message_type)}]:\n"
            f"        while True:\n"
            f"            page = self.{name}({arguments}, timeout_s=timeout_s)\n"
            f"            yield from page.{items.name}\n"
            f"            if not ({cursor} := page.{CURSORS[cursor]}):\n"
            f"                return"
        )


def main() -> None:
    pool = DescriptorPool()
    files = FileDescriptorSet.FromString(Path(sys.argv[1]).read_bytes()).file
    for file in files:
        pool.Add(file)
    own = sorted((file for file in files if file.package == PACKAGE), key=lambda file: file.name)
    comments = {name: text for file in own for name, text in comments_in(file)}
    print(HEADER.format(modules=", ".join(module_of(file.name) for file in own)))
    for file in own:
        for service in pool.FindFileByName(file.name).services_by_name.values():
            for method in service.methods:
                print(*definitions(method, comments), sep="\n\n", end="\n\n")


if __name__ == "__main__":
    main()
