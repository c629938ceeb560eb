//! `/openapi.json`, derived from the route table and the result types.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};
use ymem_model::{Refusal, VERSION};

use crate::params::Param;
use crate::routes::ROUTES;

const REFUSAL: &str =
    "A refusal: 400 arguments, 401 token, 403 Host, Origin or rights, 404 source or path, 503 too busy.";

pub(crate) fn document() -> Value {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut types = settings.for_serialize().into_generator();
    let refusal = json_response(REFUSAL, types.subschema_for::<Refusal>());
    let mut paths = Map::new();
    for route in ROUTES {
        let result = match route.result {
            Some(schema) => json_response("The result.", schema(&mut types)),
            None => json!({ "description": "Text." }),
        };
        let parameters: Vec<Value> = route.params.iter().map(|param| parameter(route.path, param)).collect();
        let security = if route.public { json!([{}, { "token": [] }]) } else { json!([{ "token": [] }]) };
        let operation = json!({
            "operationId": operation_id(route.path),
            "description": route.description,
            "parameters": parameters,
            "security": security,
            "responses": { "200": result, "default": refusal },
        });
        paths.insert(route.path.to_owned(), json!({ route.method: operation }));
    }
    json!({
        "openapi": "3.1.0",
        "info": { "title": "ymem", "version": VERSION, "description": "Search over a team's folders. MCP is at /mcp." },
        "paths": paths,
        "components": {
            "schemas": types.take_definitions(true),
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer", "bearerFormat": "JWT" } },
        },
    })
}

fn json_response(description: &str, schema: Schema) -> Value {
    json!({ "description": description, "content": { "application/json": { "schema": schema } } })
}

/// The last name in a route's path, such as `recall` for `/memory/recall`.
fn operation_id(path: &str) -> &str {
    let last = path.trim_end_matches(".json").rsplit('/').next().unwrap_or_default();
    let name = last.trim_matches(['{', '}']);
    if name.is_empty() { "root" } else { name }
}

fn parameter(path: &str, param: &Param) -> Value {
    let name = if param.name == "query" { "q" } else { param.name };
    let place = if path.contains(&format!("{{{name}}}")) { "path" } else { "query" };
    json!({ "name": name, "in": place, "required": param.required, "description": param.description, "schema": param.schema() })
}
