"""Messages and errors as JSON."""

import json
import re
import textwrap
from http import HTTPStatus
from typing import Any

from google.protobuf import json_format
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message_factory import GetMessageClass

from mirepoix.errors import InvalidInputError
from mirepoix.messages import MAX_MESSAGE_BYTES, MIB

MAX_BODY_BYTES = MAX_MESSAGE_BYTES * 4 // 3 + MIB
"""The largest message, in base64."""
MAX_VALUES = 250_000
"""Each is converted in Python, in the process that holds the guard."""

STATUSES = {
    "INVALID_ARGUMENT": HTTPStatus.BAD_REQUEST,
    "FAILED_PRECONDITION": HTTPStatus.BAD_REQUEST,
    "UNAUTHENTICATED": HTTPStatus.UNAUTHORIZED,
    "PERMISSION_DENIED": HTTPStatus.FORBIDDEN,
    "NOT_FOUND": HTTPStatus.NOT_FOUND,
    "RESOURCE_EXHAUSTED": HTTPStatus.TOO_MANY_REQUESTS,
    "INTERNAL": HTTPStatus.INTERNAL_SERVER_ERROR,
    "UNIMPLEMENTED": HTTPStatus.NOT_IMPLEMENTED,
    "UNAVAILABLE": HTTPStatus.SERVICE_UNAVAILABLE,
    "DEADLINE_EXCEEDED": HTTPStatus.GATEWAY_TIMEOUT,
}
"""As google/rpc/code.proto maps them."""


def requests_in(method: MethodDescriptor, body: bytes) -> list[bytes]:
    """Serialised. A method that takes a stream has one on each line."""
    if sum(map(body.count, (b",", b"[", b"{"))) > MAX_VALUES:
        raise InvalidInputError(f"the request has over {MAX_VALUES:,} values")
    if not method.client_streaming:
        return [_serialised(method, body or b"{}")]
    # One at a time, as a list of millions of short lines is many times the body's size.
    return [_serialised(method, each[0]) for each in re.finditer(rb"\S.*", body)]


def _serialised(method: MethodDescriptor, text: bytes) -> bytes:
    try:
        decoded = text.decode("utf-8-sig")
        # The parser would take an empty list or string for an empty message.
        if not decoded.lstrip().startswith("{"):
            raise json_format.ParseError("it must be an object")
        request = json_format.Parse(decoded, GetMessageClass(method.input_type)())
    except (json_format.ParseError, UnicodeError) as error:
        cause = textwrap.shorten(str(error)[:2000], 600, placeholder="…")
        raise InvalidInputError(f"the JSON is no {method.input_type.name}: {cause}") from error
    return request.SerializeToString()


def response_in(method: MethodDescriptor, data: bytes) -> dict[str, Any]:
    return json_format.MessageToDict(
        GetMessageClass(method.output_type).FromString(data),
        always_print_fields_with_no_presence=True,
        preserving_proto_field_name=True,
    )


def line(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode() + b"\n"
