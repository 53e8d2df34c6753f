"""confluent-kafka's serializers, and Protobuf classes compiled from text, for tests that produce framed messages."""

import importlib
import json
import sys
import warnings
from importlib.resources import files

import google.type
from confluent_kafka.serialization import MessageField, SerializationContext
from grpc_tools import protoc

with warnings.catch_warnings(action="ignore"):  # of a library that the client imports
    from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient  # noqa: F401
    from confluent_kafka.schema_registry.avro import AvroSerializer
    from confluent_kafka.schema_registry.json_schema import JSONSerializer
    from confluent_kafka.schema_registry.protobuf import ProtobufSerializer


def _writer(serializer, topic):
    return lambda value: serializer(value, SerializationContext(topic, MessageField.VALUE))


def avro(client, topic, schema, references=()):
    """A function from a dict to a message. Each of `references` is a named type, with a subject of its own."""
    referred = []
    for inner in references:
        subject = f"{topic}-{inner['name']}"
        client.register_schema(subject, Schema(json.dumps(inner), "AVRO", list(referred)))
        referred.append(SchemaReference(inner["name"], subject, 1))
    return _writer(AvroSerializer(client, Schema(json.dumps(schema), "AVRO", referred)), topic)


def json_schema(client, topic, schema):
    text = json.dumps({"$schema": "http://json-schema.org/draft-07/schema#", "title": "Event"} | schema)
    return _writer(JSONSerializer(text, client), topic)


def protobuf(client, topic, kind):
    return _writer(ProtobufSerializer(kind, client), topic)


def compile_protos(folder, sources):
    """The module that protoc makes of the last of `sources`, which are texts by file name."""
    for name, text in sources.items():
        (folder / name).write_text(text)
    includes = [folder, files("grpc_tools") / "_proto", f"google/type={google.type.__path__[0]}"]
    assert (
        protoc.main(["protoc", *(f"-I{path}" for path in includes), f"--python_out={folder}", *sources]) == 0
    )
    sys.path.insert(0, str(folder))
    try:
        return importlib.import_module(name.replace(".proto", "_pb2"))
    finally:
        sys.path.remove(str(folder))
