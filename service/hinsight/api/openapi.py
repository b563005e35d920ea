"""Check and document what the routes declare through `read_access`, `write_access` and `json_body`."""

from collections.abc import Iterable
from typing import Any, TypeVar

from fastapi import APIRouter, FastAPI
from fastapi.routing import APIRoute
from pydantic import BaseModel, TypeAdapter

from hinsight.api import problems
from hinsight.api.routing import Admission, GraphName, JsonBody, ModelId

Declared = TypeVar("Declared")


def declared(route: APIRoute, kind: type[Declared]) -> list[Declared]:
    return [each.call for each in route.dependant.dependencies if isinstance(each.call, kind)]


def _routes(routers: Iterable[APIRouter]) -> list[APIRoute]:
    return [route for router in routers for route in router.routes if isinstance(route, APIRoute)]


def check_access(routers: Iterable[APIRouter]) -> None:
    """A route that forgot to declare its access would be open to all."""
    for route in _routes(routers):
        if len(declared(route, Admission)) != 1:
            raise TypeError(f"The route {route.name} must declare read_access or write_access, once.")


def complete_openapi(app: FastAPI, routers: Iterable[APIRouter]) -> None:
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        if app.openapi_schema:
            return app.openapi_schema
        document = generate()
        schemas = document["components"]["schemas"]
        schemas["Problem"] = problems.Problem.model_json_schema()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"key": []}, {}]
        for route in _routes(routers):
            for method in route.methods or ():
                _describe(route, document["paths"][route.path][method.lower()], schemas)
        return document

    app.openapi = openapi  # type: ignore[method-assign]


def _describe(route: APIRoute, operation: dict[str, Any], schemas: dict[str, Any]) -> None:
    for admission in declared(route, Admission):
        operation["x-access"] = "write" if admission.writes else "read"
        parameters = operation.setdefault("parameters", [])
        documented = {parameter["name"] for parameter in parameters}
        # A route may read its path from the request, which is quicker than having it passed.
        for name in route.param_convertors.keys() - documented:
            field = TypeAdapter(GraphName if name == "graph" else ModelId).json_schema()
            parameters.append({"name": name, "in": "path", "required": True, "schema": field})
        schema = _schema(admission.parameters, schemas)
        for name, field in schema["properties"].items():
            parameter = {"name": name, "in": "query", "required": name in schema.get("required", ()), "schema": field}
            parameters.append({**parameter, "description": field.get("description", "")})
    for body in declared(route, JsonBody):
        schema = _schema(body.model, schemas)
        schemas.setdefault(body.model.__name__, schema)
        content = {"application/json": {"schema": {"$ref": f"#/components/schemas/{body.model.__name__}"}}}
        operation["requestBody"] = {"required": "required" in schema, "content": content}


def _schema(model: type[BaseModel], schemas: dict[str, Any]) -> dict[str, Any]:
    schema = model.model_json_schema(ref_template="#/components/schemas/{model}")
    for name, part in schema.pop("$defs", {}).items():
        schemas.setdefault(name, part)
    return schema
