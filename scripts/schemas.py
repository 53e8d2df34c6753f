"""The JSON Schemas of the messages, in draft 7, which AsyncAPI builds on."""

from pydantic.json_schema import GenerateJsonSchema

from seqtide.decoding import MAX_ITEMS, MAX_MESSAGE_BYTES, MAX_NAME_LENGTH
from seqtide.kafka.letters import REASONS
from seqtide.patterns import Tick
from seqtide.reconcile.report import Report

DRAFT = {"$schema": "http://json-schema.org/draft-07/schema#"}


class AsPublished(GenerateJsonSchema):
    """`Published.to_json` writes defaults and leaves out nulls, and later releases may add fields."""

    def nullable_schema(self, schema):
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema):
        return self.generate_inner(schema["schema"])

    def field_is_required(self, field, total):
        if field.get("serialization_exclude_if"):
            return False
        inner = field["schema"]
        while inner["type"] in ("default", "function-before", "function-after"):
            inner = inner["schema"]
        return inner["type"] != "nullable"

    def field_title_should_be_set(self, schema):
        return False

    def model_schema(self, schema):
        described = super().model_schema(schema)
        described.pop("additionalProperties", None)
        return described

    def sort(self, value, parent_key=None):
        return value


def published(model):
    schema = model.model_json_schema(
        mode="serialization", ref_template="#/definitions/{model}", schema_generator=AsPublished
    )
    schema["definitions"] = schema.pop("$defs")
    return DRAFT | schema


def event():
    name, items = {"$ref": "#/definitions/name"}, {"$ref": "#/definitions/items"}
    return DRAFT | {
        "title": "Event",
        "description": (
            f"What a customer did at one instant, in at most {MAX_MESSAGE_BYTES:,} bytes of UTF-8. These are the "
            "default field names; case and stray spaces in them do not matter. Other fields are ignored."
        ),
        "type": "object",
        "properties": {
            "customer": name,
            "time": {
                "description": "ISO 8601, or seconds, milliseconds, microseconds or nanoseconds since the epoch.",
                "type": ["string", "number"],
            },
            "items": {
                "description": "Without it, `item` counts. An empty list only moves time on.",
                "anyOf": [items, {"type": "null"}],
            },
        },
        "allOf": [
            _has(["customer"], name),
            _has(["time"], {"type": ["string", "number"]}),
            _has(["items", "item"], items),
        ],
        "definitions": {
            "name": {
                "description": '7, 7.0 and "7" are one name; "007" is another.',
                "anyOf": [
                    {"type": "string", "minLength": 1, "maxLength": MAX_NAME_LENGTH},
                    {"type": "integer"},
                ],
            },
            "items": {"anyOf": [{"type": "array", "items": name, "maxItems": MAX_ITEMS}, name]},
        },
    }


def _has(keys, value):
    """`required` knows only exact keys, so this says: not every key of these names has a wrong value."""
    spellings = "|".join("".join(f"[{letter.upper()}{letter}]" for letter in key) for key in keys)
    return {
        "description": f"It has {' or '.join(f'`{key}`' for key in keys)}.",
        "not": {"patternProperties": {rf"^\s*({spellings})\s*$": {"not": value}}},
    }


def letter_headers():
    number = {"type": "string", "pattern": "^[0-9]+$"}
    required = {
        "topic": {"type": "string", "description": "The input topic."},
        "partition": number,
        "offset": number,
        "reason": {"type": "string", "enum": REASONS},
        "message": {"type": "string", "description": "One line on what is wrong."},
    }
    optional = {
        "timestamp": number | {"description": "The input record's, in milliseconds since the epoch."},
        "generation": number | {"description": "How many rebuilds came before it. Absent: 0."},
        "truncated": {
            "const": "true",
            "description": "Present if the key or value was cut to fit the topic.",
        },
    }
    return DRAFT | {
        "title": "Dead-letter headers",
        "description": "Each header is UTF-8 text.",
        "type": "object",
        "properties": required | optional,
        "required": list(required),
    }


def by_name():
    return {
        "event": event(),
        "tick": published(Tick),
        "report": published(Report),
        "dead-letter-headers": letter_headers(),
    }
