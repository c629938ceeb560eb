//! `/openapi.json`, derived from the tool table and the result types.

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};
use ymem_service::{Document, Found, Health, Recent, Refusal, Reindexed, Sources, VERSION};

use crate::tools::{GET_DOCUMENT, LIST_SOURCES, Param, RECENT, REINDEX, SEARCH};

pub(crate) fn document() -> Value {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut types = settings.for_serialize().into_generator();
    let refusal = types.subschema_for::<Refusal>();
    let routes = [
        ("/search", "get", SEARCH.description, SEARCH.params, types.subschema_for::<Found>()),
        ("/document", "get", GET_DOCUMENT.description, GET_DOCUMENT.params, types.subschema_for::<Document>()),
        ("/sources", "get", LIST_SOURCES.description, LIST_SOURCES.params, types.subschema_for::<Sources>()),
        ("/recent", "get", RECENT.description, RECENT.params, types.subschema_for::<Recent>()),
        (
            "/health",
            "get",
            "The state of the server and its sources, and the settings in force.",
            &[],
            types.subschema_for::<Health>(),
        ),
        ("/reindex", "post", "Scan the sources now.", REINDEX, types.subschema_for::<Reindexed>()),
        ("/openapi.json", "get", "This description.", &[], types.subschema_for::<Map<String, Value>>()),
    ];
    let body = |description: &str, schema| json!({ "description": description, "content": { "application/json": { "schema": schema } } });
    let paths = routes.into_iter().map(|(path, method, description, params, result)| {
        let operation = json!({
            "operationId": path.trim_start_matches('/').trim_end_matches(".json"),
            "description": description,
            "parameters": params.iter().map(parameter).collect::<Vec<_>>(),
            "responses": {
                "200": body("The result.", result),
                "default": body("A refusal: 400 arguments, 403 Host or Origin, 404 source or path, 503 too busy.", refusal.clone()),
            },
        });
        (path.to_owned(), json!({ method: operation }))
    });
    json!({
        "openapi": "3.1.0",
        "info": { "title": "ymem", "version": VERSION, "description": "Search over a team's folders. MCP is at /mcp." },
        "paths": paths.collect::<Map<String, Value>>(),
        "components": { "schemas": types.take_definitions(true) },
    })
}

fn parameter(param: &Param) -> Value {
    let name = if param.name == "query" { "q" } else { param.name };
    json!({ "name": name, "in": "query", "required": param.required, "description": param.description, "schema": param.schema() })
}
