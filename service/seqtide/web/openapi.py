"""The OpenAPI description, made from the endpoints and their models."""

from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import JsonSchemaMode

from seqtide.settings import Query
from seqtide.web.endpoints import ENDPOINTS, Endpoint
from seqtide.web.errors import Problem
from seqtide.web.replies import JSON, MEDIA_TYPES

PROBES = {
    "/healthz": "Whether both agents make progress.",
    "/readyz": "Whether this worker has loaded its share of the journal.",
    "/metrics": "Prometheus metrics.",
}
_KEYWORDS = ("type", "enum", "items", "minimum", "maximum")
_PROBLEM = (
    "400: a bad parameter. 401, 403: not allowed. 404: no such tick or query. 410: that horizon has gone. 429: busy. "
    "502, 503: starting, recovering, or the worker that holds the horizon did not answer."
)


def describe() -> dict[str, Any]:
    mode: JsonSchemaMode = "serialization"
    kinds = {endpoint.path: endpoint.answer for endpoint in ENDPOINTS} | {"problem": Problem}
    schemas, definitions = TypeAdapter.json_schemas(
        [(key, mode, TypeAdapter(kind)) for key, kind in kinds.items()],
        ref_template="#/components/schemas/{model}",
    )
    problem = _response(_PROBLEM, JSON, schemas["problem", mode])
    paths = {
        endpoint.path: {
            "operationId": endpoint.handle.__name__,
            "summary": endpoint.handle.__doc__,
            "parameters": _parameters(endpoint),
            "responses": {
                "200": _answer(endpoint, schemas[endpoint.path, mode]),
                "default": problem,
            },
        }
        for endpoint in ENDPOINTS
    }
    text = {"default": _response("200 if so, else 503.", "text/plain", {"type": "string"})}
    paths |= {
        path: {"operationId": path[1:], "summary": summary, "security": [], "responses": text}
        for path, summary in PROBES.items()
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "seqtide", "version": version("seqtide")},
        "security": [{"token": []}, {}],
        "paths": {path: {"get": operation} for path, operation in paths.items()},
        "components": {
            "schemas": definitions["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _answer(endpoint: Endpoint, schema: dict[str, Any]) -> dict[str, Any]:
    answer = _response("The answer.", endpoint.media_type, schema)
    if "format" in endpoint.parameters.model_fields:
        answer["content"] = {media_type: {} for media_type in MEDIA_TYPES.values()} | answer["content"]
        answer["headers"] = {"Link": {"description": "The next page.", "schema": {"type": "string"}}}
    return answer


def _response(description: str, media_type: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {media_type: {"schema": schema}}}


def _parameters(endpoint: Endpoint) -> list[dict[str, Any]]:
    model, found = endpoint.parameters.model_json_schema(), []
    for name, field in model["properties"].items():
        inherited = name in Query.model_fields and name != "max_patterns"
        kinds = [
            {key: kind[key] for key in _KEYWORDS if key in kind}
            for kind in field.get("anyOf", [field])
            if kind["type"] != "null"
        ]
        schema = kinds[0] if len(kinds) == 1 else {"anyOf": kinds}
        if not inherited and field.get("default") not in (None, "", []):
            schema["default"] = field["default"]
        found.append(
            {
                "name": name,
                "in": "query",
                "required": not inherited and name in model.get("required", ()),
                "description": field["description"] + " Default: the named query's." * inherited,
                "schema": schema,
            }
        )
    return found
