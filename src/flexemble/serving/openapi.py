"""The OpenAPI description of one model, and the page that shows it."""

import csv
import io
from base64 import b64encode
from hashlib import sha256
from typing import Any, get_args

from ..runtime.encoding import Column
from ..runtime.encoding.frames import quoted
from ..runtime.questions import OPTIONS
from ..runtime.reference import Kind
from .limits import MAX_BODY_BYTES, MAX_ROWS
from .release import Release

Document = dict[str, Any]

_SCRIPT = b"""
(async () => {
  const headers = {};
  let reply = await fetch("docs.json");
  if (reply.status === 401) {
    headers.Authorization = "Bearer " + prompt("This server's token");
    reply = await fetch("docs.json", { headers });
  }
  const spec = await reply.json();
  if (!reply.ok) return document.body.append(spec.message);
  const page = SwaggerUIBundle({
    spec, dom_id: "#page", tryItOutEnabled: true, validatorUrl: null,
    onComplete: () => headers.Authorization
      && page.preauthorizeApiKey("token", headers.Authorization.slice(7)),
  });
})();
"""
# BentoML's copy of Swagger UI, but not its page, which loads Google Tag Manager.
PAGE = (
    b'<!doctype html><html lang="en"><meta charset="utf-8"><title>flexemble</title>'
    b'<link rel="icon" href="data:,"><link rel="stylesheet" href="static_content/swagger-ui.css">'
    b'<div id="page"></div><script src="static_content/swagger-ui-bundle.js"></script>'
    b"<script>%s</script></html>" % _SCRIPT
)
PAGE_HEADERS = (
    (b"content-type", b"text/html; charset=utf-8"),
    (
        b"content-security-policy",
        b"default-src 'self'; script-src 'self' 'sha256-%s'; style-src 'self' 'unsafe-inline'; "
        b"img-src 'self' data:; frame-ancestors 'none'" % b64encode(sha256(_SCRIPT).digest()),
    ),
)

_RECORD = {"$ref": "#/components/schemas/Record"}
_RECORDS = {"type": "array", "items": _RECORD, "maxItems": MAX_ROWS}
_NUMBERS = {"type": "array", "items": {"type": ["number", "null"]}}
_SERVED_BY = {"model": {"type": "string"}, "version": {"type": ["integer", "null"]}}
_JSON_TYPES = {bool: "boolean", int: "integer", float: "number"}
_WARNING = {
    "column": {"type": "string"},
    "kind": {"enum": get_args(Kind)},
    "rows": {"type": "integer"},
    "message": {"type": "string"},
}
_WARNINGS = {
    "warnings": {
        "type": "array",
        "description": "Present where cells are unlike any in training.",
        "items": {"type": "object", "properties": _WARNING},
    }
}
_REFUSALS = {
    "400": "The body or an option is wrong. The message names the row and column.",
    "408": "The body came too slowly.",
    "413": f"More than {MAX_ROWS:,} rows or {MAX_BODY_BYTES // 2**20} MiB.",
    "415": "The Content-Type is not one of those above.",
    "429": "Too many large requests, or unread replies, are waiting.",
}
_SHOWN_LEVELS = 20


def specification(release: Release, secured: bool) -> Document:
    denied = {"401": "The token is wrong."} if secured else {"403": "The host is not loopback."}
    paths = {
        "/predict": {"post": _predict(release, _errors(_REFUSALS | denied))},
        "/invocations": {"post": _invocations(release, _errors(_REFUSALS | denied))},
        "/model": _get("The model's task, columns and example", "application/json", denied),
        "/metrics": _get("Prometheus metrics, over all workers", "text/plain", denied),
        "/readyz": _get("Whether a model is loaded", "text/plain"),
        "/livez": _get("Whether the server runs", "text/plain"),
    }
    cells = {column.name: _cell(column) for column in release.model.schema.columns}
    error = {"error_code": {"type": "string"}, "message": {"type": "string"}}
    document: Document = {
        "openapi": "3.1.0",
        # Swagger UI reads descriptions as Markdown, so the user's names stay out of those.
        "info": {
            "title": release.name,
            "summary": _purpose(release),
            "version": str(release.version or "unregistered"),
            "description": "Every column is required, and null is a missing value. A number, "
            "date or truth value may also be sent as text. Other columns are ignored.",
        },
        "servers": [{"url": "."}],
        "paths": paths,
        "components": {"schemas": {"Record": _object(cells), "Error": _object(error)}},
    }
    if secured:
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
    return document


def _purpose(release: Release) -> str:
    """What the model predicts, as plain text."""
    model = release.model
    target = model.target
    subject = quoted([target.name])
    columns = "1 column" if len(release.columns) == 1 else f"{len(release.columns):,} columns"
    if target.classes:
        text = f"Predicts {subject} from {columns}. The classes are {quoted(target.classes)}."
    elif target.quantiles:
        levels = ", ".join(f"{level:g}" for level in target.quantiles)
        text = f"Predicts quantiles ({levels}) of {subject} from {columns}."
    else:
        text = f"Predicts {subject}, a number, from {columns}."
    if model.decision:
        text += f" {model.decision.describe(target.classes[target.positive])}"
    return text


def _cell(column: Column) -> Document:
    plain = {"number": "number", "boolean": "boolean"}.get(column.kind, "string")
    cell: Document = {"type": [plain, "null"], "examples": [column.example]}
    if column.kind == "category":
        cell["description"] = "A category. An unseen one gets a typical prediction and a warning."
        cell["examples"] = list(getattr(column, "levels", ()))[:_SHOWN_LEVELS] or cell["examples"]
    elif column.kind == "date" and column.example == "12:00:00":
        cell["pattern"] = "^([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9])?$"
    elif column.kind == "date":
        cell["anyOf"] = [{"format": "date"}, {"format": "date-time"}]
    return cell


def _options(release: Release) -> dict[str, Document]:
    options: dict[str, Document] = {
        name: {"type": _JSON_TYPES[option.kind], "description": option.description}
        for name, option in OPTIONS.items()
        if getattr(release.fullest_options, name)
    }
    if "interval" in options:
        options["interval"] |= {"exclusiveMinimum": 0, "maximum": release.max_coverage}
    if release.model.profile:
        description = OPTIONS["explain"].description
        options["explain"] = {"type": "integer", "minimum": 0, "description": description}
    return options


def _outputs(release: Release) -> Document:
    """The fields that this model's fullest answer has."""
    classes = release.model.target.classes
    fields: Document = {}
    outputs = release.model.answer(release.example, release.fullest_options).outputs
    if release.model.profile:
        fields = dict.fromkeys(("base", "rest"), _NUMBERS)
        fields["contributions"] = {"type": "array", "items": _NUMBERS}
        fields["reasons"] = {
            "type": "array",
            "items": {"type": "array", "items": {"type": "string"}},
        }
    for output in outputs:
        fields[output.field] = _NUMBERS
        if output.labels:
            fields[output.field] = {"type": "array", "items": _NUMBERS}
        if output.labels_field:
            fields[output.labels_field] = {"type": "array", "items": {"enum": output.labels}}
    if classes:
        fields["predictions"] = {"type": "array", "items": {"enum": classes}}
    return fields


def _predict(release: Release, errors: Document) -> Document:
    optional = _outputs(release) | _WARNINGS
    predictions = optional.pop("predictions")
    body = {"schema": {"anyOf": [_RECORDS, _RECORD]}, "example": [release.example]}
    reply = _object({"predictions": predictions, **_SERVED_BY}, optional)
    return {
        "operationId": "predict",
        "summary": f"Predict {quoted([release.model.target.name])} for each record",
        "parameters": [
            {"name": name, "in": "query", "schema": schema}
            for name, schema in _options(release).items()
        ],
        "requestBody": {"required": True, "content": {"application/json": body}},
        "responses": {"200": _reply("One result a row, in order.", reply), **errors},
    }


def _invocations(release: Release, errors: Document) -> Document:
    by_column = _object({name: {"type": "array"} for name in release.columns})
    split = {
        "columns": {"type": "array", "items": {"type": "string"}},
        "data": {"type": "array", "items": {"type": "array"}, "maxItems": MAX_ROWS},
    }
    formats: dict[str, Document] = {
        "dataframe_records": _RECORDS,
        "dataframe_split": _object(split),
        "inputs": {"anyOf": [_RECORDS, _RECORD, by_column]},
        "instances": {"anyOf": [_RECORDS, _RECORD, by_column]},
    }
    params = {"params": {"type": "object", "properties": _options(release)}}
    table = io.StringIO()
    csv.writer(table).writerows([release.example, release.example.values()])
    content = {
        "application/json": {
            "schema": {"oneOf": [_object({key: data}, params) for key, data in formats.items()]},
            "example": {"dataframe_records": [release.example]},
        },
        "text/csv": {"schema": {"type": "string"}, "example": table.getvalue()},
    }
    reply = _object({"predictions": {"type": "array"}, **_SERVED_BY}, _WARNINGS)
    return {
        "operationId": "invocations",
        "summary": "Predict by MLflow's scoring protocol",
        "requestBody": {"required": True, "content": content},
        "responses": {"200": _reply("What the pyfunc returns.", reply), **errors},
    }


def _get(summary: str, media_type: str, denied: dict[str, str] | None = None) -> Document:
    responses = {"200": {"description": "OK", "content": {media_type: {}}}, **_errors(denied or {})}
    return {
        "get": {"summary": summary, "responses": responses, **({} if denied else {"security": []})}
    }


def _object(required: Document, optional: Document | None = None) -> Document:
    return {"type": "object", "required": list(required), "properties": required | (optional or {})}


def _reply(description: str, schema: Document) -> Document:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _errors(descriptions: dict[str, str]) -> Document:
    schema = {"$ref": "#/components/schemas/Error"}
    return {status: _reply(description, schema) for status, description in descriptions.items()}
