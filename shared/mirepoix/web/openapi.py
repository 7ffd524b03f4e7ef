"""The HTTP API's OpenAPI document, made from the protobuf contract."""

from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from mirepoix import v1
from mirepoix.web.calls import HEARTBEAT_S, JSON, JSON_LINES
from mirepoix.web.contracts import path_of
from mirepoix.web.json_form import STATUSES

Schema = dict[str, Any]

_FLOAT = {"anyOf": [{"type": "number"}, {"enum": ["NaN", "Infinity", "-Infinity"]}]}
_SCALARS: dict[int, Schema] = {
    Field.CPPTYPE_BOOL: {"type": "boolean"},
    Field.CPPTYPE_DOUBLE: _FLOAT,
    Field.CPPTYPE_FLOAT: _FLOAT,
    Field.CPPTYPE_INT32: {"type": "integer", "format": "int32"},
    Field.CPPTYPE_UINT32: {"type": "integer", "format": "uint32"},
    Field.CPPTYPE_INT64: {"type": "string", "format": "int64"},
    Field.CPPTYPE_UINT64: {"type": "string", "format": "uint64"},
    Field.CPPTYPE_STRING: {"type": "string"},
}
_WELL_KNOWN: dict[str, Schema] = {
    "google.protobuf.Timestamp": {"type": "string", "format": "date-time"},
    "google.protobuf.Duration": {"type": "string", "examples": ["1.5s"]},
    "google.protobuf.Struct": {"type": "object"},
    "google.protobuf.Value": {},
}
_ERROR = {
    "type": "object",
    "required": ["code", "message"],
    "properties": {
        "code": {"type": "string", "description": f"gRPC's: {', '.join(STATUSES)}."},
        "message": {"type": "string"},
    },
}
_STREAM = (
    "Each line has a `result`, and the last may have an `error`. "
    f"A blank line is sent after {HEARTBEAT_S} s of silence."
)


def document(contracts: Iterable[ServiceDescriptor]) -> Schema:
    schemas: dict[str, Schema] = {"Error": _ERROR}
    paths = {
        path_of(method): {"post": _operation(method, schemas)}
        for contract in contracts
        for method in contract.methods
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Mirepoix", "version": version("mirepoix")},
        "security": [{"token": []}, {}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(method: MethodDescriptor, schemas: dict[str, Schema]) -> Schema:
    def content(schema: Schema, streamed: bool = False) -> Schema:
        return {"content": {JSON_LINES if streamed else JSON: {"schema": schema}}}

    service, streamed = method.containing_service.name, method.server_streaming
    answer, error = _message(method.output_type, schemas), _reference("Error")
    if streamed:
        answer = {"type": "object", "properties": {"result": answer, "error": error}}
    return {
        "operationId": f"{service}_{method.name}",
        "tags": [service],
        **_described(method),
        "requestBody": content(_message(method.input_type, schemas), method.client_streaming),
        "responses": {
            "200": {"description": _STREAM if streamed else "Done.", **content(answer, streamed)},
            "default": {"description": "Refused, or failed.", **content(error)},
        },
    }


def _message(kind: Any, schemas: dict[str, Schema]) -> Schema:
    name = kind.full_name
    if name in _WELL_KNOWN:
        return _WELL_KNOWN[name]
    if name not in schemas:
        # Entered before its fields, as a message may hold itself.
        schemas[name] = {"type": "object", **_described(kind), "additionalProperties": False}
        schemas[name]["properties"] = {
            field.name: _field(field, schemas) | _described(field) for field in kind.fields
        }
    return _reference(name)


def _field(field: Any, schemas: dict[str, Schema]) -> Schema:
    if (kind := field.message_type) and kind.GetOptions().map_entry:
        values = _field(kind.fields_by_name["value"], schemas)
        return {"type": "object", "additionalProperties": values}
    if kind:
        one = _message(kind, schemas)
    elif choices := field.enum_type:
        names = list(choices.values_by_name)
        schemas[choices.full_name] = {"type": "string", **_described(choices), "enum": names}
        one = _reference(choices.full_name)
    elif field.type == Field.TYPE_BYTES:
        one = {"type": "string", "contentEncoding": "base64"}
    else:
        one = _SCALARS[field.cpp_type]
    return {"type": "array", "items": one} if field.is_repeated else one


def _reference(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _described(descriptor: Any) -> Schema:
    comment = _comments().get(descriptor.full_name)
    return {"description": comment} if comment else {}


@cache
def _comments() -> dict[str, str]:
    """By full name. Generated stubs drop comments, so `make protos` keeps them in a file."""

    def named() -> Iterator[tuple[str, str]]:
        data = (Path(v1.__file__).parent / "contract.binpb").read_bytes()
        for file in FileDescriptorSet.FromString(data).file:
            for place in file.source_code_info.location:
                # A declaration's path is pairs of a field's number and an index into that field.
                if place.leading_comments and len(place.path) % 2 == 0:
                    at: Any = file
                    names = [file.package]
                    for number, index in zip(place.path[::2], place.path[1::2], strict=True):
                        at = getattr(at, at.DESCRIPTOR.fields_by_number[number].name)[index]
                        names.append(at.name)
                    yield ".".join(names), " ".join(place.leading_comments.split())

    return dict(named())
