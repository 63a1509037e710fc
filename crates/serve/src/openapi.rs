//! The API, described for people and for generators of clients.

use serde_json::{Map, Value, json};

use crate::endpoints::{self, Endpoint, Kind, MOST_ROWS, Parameter};
use crate::reply::VERSION_HEADER;

const SCHEMAS: &str = include_str!("schemas.json");

fn reference(schema: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{schema}") })
}

fn content(schema: Value) -> Value {
    json!({ "application/json": { "schema": schema } })
}

fn parameter(Parameter { name, kind, help }: &Parameter) -> Value {
    let schema = match *kind {
        Kind::Text | Kind::Required => json!({ "type": "string" }),
        Kind::Repeated => json!({ "type": "array", "items": { "type": "string" } }),
        Kind::Switch => json!({ "type": "boolean", "default": false }),
        Kind::OneOf(words) => json!({ "type": "string", "enum": words, "default": words[0] }),
        Kind::Count { least, most, default } => {
            let mut schema = json!({ "type": "integer", "minimum": least, "maximum": most });
            default.into_iter().for_each(|default| schema["default"] = json!(default));
            schema
        }
    };
    json!({ "name": name, "in": "query", "description": help, "required": *kind == Kind::Required, "schema": schema })
}

fn operation(endpoint: &Endpoint, method: &str) -> Value {
    let version =
        json!({ "description": "How many sets of edits the answer has seen", "schema": { "type": "integer" } });
    let name = endpoint.path.trim_start_matches("/api/").trim_end_matches(".json");
    let mut operation = json!({
        "operationId": format!("{method}_{name}"),
        "summary": endpoint.summary,
        "parameters": endpoint.parameters.iter().map(parameter).collect::<Value>(),
        "responses": {
            "200": {
                "description": "The result",
                "headers": { VERSION_HEADER: version },
                "content": content(reference(endpoint.result)),
            },
            "default": { "description": "What went wrong", "content": content(reference("Error")) },
        },
    });
    if let Some(item) = endpoint.body {
        let list = json!({ "type": "array", "maxItems": MOST_ROWS, "items": reference(item) });
        operation["requestBody"] = json!({ "required": true, "content": content(list) });
    }
    operation
}

pub fn description() -> Value {
    let mut paths = Map::new();
    for endpoint in endpoints::ALL {
        let method = if endpoint.body.is_some() { "post" } else { "get" };
        paths.entry(endpoint.path).or_insert(json!({}))[method] = operation(endpoint, method);
    }
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "linkwise",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Link prediction on one graph. Higher scores are better, and a score is not a probability.",
        },
        "paths": paths,
        "security": [{}, { "token": [] }],
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            "schemas": serde_json::from_str::<Value>(SCHEMAS).expect("the schemas are JSON"),
        },
    })
}
