"""From a Protobuf schema as a registry holds it, in `.proto` text or as a descriptor in base64, to its types."""

import base64
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import google.type
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from seqtide.decoding.registry import Schema

_ROOT = "seqtide-message.proto"
_COMPILER = "grpc_tools.protoc"
_is_plain_path = re.compile(r"(?:\w[\w.@+ -]{0,200}/){0,20}\w[\w.@+ -]{0,200}").fullmatch
_CONFLUENT = {
    "confluent/meta.proto": """
        syntax = "proto3"; package confluent; import "google/protobuf/descriptor.proto";
        message Rule {
            string name = 1; string doc = 2; string expr = 3; string sql = 4;
        }
        message Meta {
            string doc = 1; map<string, string> params = 2; repeated string tags = 3; repeated Rule rules = 4;
        }
        extend google.protobuf.FileOptions { Meta file_meta = 1088; }
        extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
        extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
        extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
        extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }
    """,
    "confluent/type/variant.proto": """
        syntax = "proto3"; package confluent.type;
        message Variant { bytes metadata = 1; bytes value = 2; }
    """,
    "confluent/type/decimal.proto": """
        syntax = "proto3"; package confluent.type;
        message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }
    """,
}
"""What a schema may import with no reference, besides google/protobuf and google/type."""


def compile_file(schema: Schema) -> Any:
    """The schema's FileDescriptor. Raises ValueError if it is not valid, and OSError if protoc cannot run."""
    if find_spec(_COMPILER) is None:
        raise ImportError(_COMPILER)
    with TemporaryDirectory(prefix="seqtide-") as scratch:
        sources, given, made = (Path(scratch, name) for name in ("sources", "given.pb", "made.pb"))
        given.write_bytes(_lay_out(_CONFLUENT | schema.references | {_ROOT: schema.text}, sources))
        includes = [sources, *(f"google/type={folder}" for folder in google.type.__path__)]
        command = [sys.executable, "-P", "-m", _COMPILER, *(f"--proto_path={path}" for path in includes)]
        command += [
            f"--descriptor_set_in={given}",
            f"--descriptor_set_out={made}",
            "--include_imports",
            _ROOT,
        ]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", cwd=sources)
        if done.returncode:
            errors = [
                line for line in done.stderr.splitlines() if re.match(r"[^:]+:(\d+:\d+:)? (?!warning)", line)
            ]
            is_schema_at_fault = done.returncode == 1 and errors and "Traceback" not in done.stderr
            raise ValueError(errors[0]) if is_schema_at_fault else OSError(f"protoc: {done.stderr[-200:]!r}")
        files = FileDescriptorSet.FromString(made.read_bytes()).file
    pool = DescriptorPool()
    try:
        for file in files:
            pool.Add(file)
    except TypeError as error:
        raise ValueError(error) from None
    return pool.FindFileByName(_ROOT)


def list_type(descriptor: Any) -> Any:
    """The class of a message whose field 1, `elements`, repeats the type of `descriptor`."""
    package, pool = f"seqtide_list_of.{descriptor.full_name}", descriptor.file.pool
    elements = {"name": "elements", "number": 1, "label": "LABEL_REPEATED", "type": "TYPE_MESSAGE"}
    message = {"name": "seqtide_list", "field": [elements | {"type_name": f".{descriptor.full_name}"}]}
    pool.Add(FileDescriptorProto(name=package, package=package, dependency=[_ROOT], message_type=[message]))
    return GetMessageClass(pool.FindMessageTypeByName(f"{package}.seqtide_list"))


def _lay_out(files: dict[str, str], folder: Path) -> bytes:
    """Write the files that are text into `folder`, and return the others as a set of descriptors."""
    descriptors = FileDescriptorSet()
    for name, text in files.items():
        if not _is_plain_path(name):
            raise ValueError(f"the reference {name[:100]!r} is not a relative path")
        try:
            descriptors.file.append(FileDescriptorProto.FromString(base64.b64decode(text, validate=True)))
            descriptors.file[-1].name = name
        except (ValueError, DecodeError):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, "utf-8")
    return bytes(descriptors.SerializeToString())
