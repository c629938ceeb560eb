//! `/openapi.json`, derived from the route table and the result types.

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};
use ymem_model::{Refusal, VERSION};

use crate::params::Param;
use crate::routes::ROUTES;

pub(crate) fn document() -> Value {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut types = settings.for_serialize().into_generator();
    let refusal = types.subschema_for::<Refusal>();
    let body = |description: &str, schema| json!({ "description": description, "content": { "application/json": { "schema": schema } } });
    let paths = ROUTES.iter().map(|route| {
        let name = route.path.trim_end_matches(".json").rsplit('/').next().map(|name| name.trim_matches(['{', '}'])).filter(|name| !name.is_empty());
        let operation = json!({
            "operationId": name.unwrap_or("root"),
            "description": route.description,
            "parameters": route.params.iter().map(|param| parameter(route.path, param)).collect::<Vec<_>>(),
            "security": if route.public { json!([{}, { "token": [] }]) } else { json!([{ "token": [] }]) },
            "responses": {
                "200": route.result.map_or_else(|| json!({ "description": "Text." }), |schema| body("The result.", schema(&mut types))),
                "default": body("A refusal: 400 arguments, 401 token, 403 Host, Origin or rights, 404 source or path, 503 too busy.", refusal.clone()),
            },
        });
        (route.path.to_owned(), json!({ route.method: operation }))
    });
    let paths: Map<String, Value> = paths.collect();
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

fn parameter(path: &str, param: &Param) -> Value {
    let name = if param.name == "query" { "q" } else { param.name };
    let place = if path.contains(&format!("{{{name}}}")) { "path" } else { "query" };
    json!({ "name": name, "in": place, "required": param.required, "description": param.description, "schema": param.schema() })
}
