//! The tools and their arguments: the one table behind MCP schemas, REST parameters and OpenAPI.

pub(crate) mod documents;
pub(crate) mod memory;

use serde_json::{Map, Value, json};
use ymem_model::{Code, Refusal};

use crate::params::Param;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Reads,
    /// As `Reads`, and takes only milliseconds.
    Searches,
    /// Changes files; the name of the flag in its result that says whether it did.
    Writes(&'static str),
    /// As `Writes`, behind `allow_mcp_delete`.
    Deletes(&'static str),
    /// As `Writes` for these values of `action`, and otherwise as `Reads`.
    Mixed(&'static str, &'static [&'static str]),
}

/// Which tools a client asked to be offered.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Toolset {
    #[default]
    All,
    Search,
    Memory,
}

impl std::str::FromStr for Toolset {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "" | "all" | "search,memory" | "memory,search" => Ok(Self::All),
            "search" => Ok(Self::Search),
            "memory" => Ok(Self::Memory),
            _ => Err("tools must be search, memory or all".to_owned()),
        }
    }
}

impl Toolset {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::All => "all",
            Self::Search => "search",
            Self::Memory => "memory",
        }
    }

    pub fn tools(self) -> impl Iterator<Item = &'static Tool> {
        let documents = documents::TOOLS.iter().filter(move |_| self != Self::Memory);
        documents.chain(memory::TOOLS.iter().filter(move |_| self != Self::Search))
    }

    /// From a URL's `tools` parameter.
    pub(crate) fn from_query(query: Option<&str>) -> Result<Self, Refusal> {
        let asked = form_urlencoded::parse(query.unwrap_or_default().as_bytes()).find(|(name, _)| name == "tools");
        asked
            .map_or(Ok(Self::All), |(_, value)| value.parse())
            .map_err(|problem| Refusal::new(Code::InvalidArgument, problem))
    }
}

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub(crate) effect: Effect,
    pub params: &'static [Param],
}

impl Tool {
    /// The field that says whether a write was made. `None` for a tool that only reads.
    pub fn flag(&self) -> Option<&'static str> {
        match self.effect {
            Effect::Reads | Effect::Searches => None,
            Effect::Writes(flag) | Effect::Deletes(flag) | Effect::Mixed(flag, _) => Some(flag),
        }
    }

    /// As `flag`, and `None` too if these arguments only ask it to read.
    pub(crate) fn flag_for(&self, given: &Map<String, Value>) -> Option<&'static str> {
        let action = given.get("action").and_then(Value::as_str).unwrap_or_default().trim().to_lowercase();
        self.flag().filter(|_| !matches!(self.effect, Effect::Mixed(_, writing) if !writing.contains(&action.as_str())))
    }

    /// As `tools/list` gives it.
    pub fn describe(&self) -> Value {
        let properties: Map<String, Value> =
            self.params.iter().map(|param| (param.name.to_owned(), param.schema())).collect();
        let required: Vec<&str> = self.params.iter().filter(|param| param.required).map(|param| param.name).collect();
        let reads = self.flag().is_none();
        json!({
            "name": self.name,
            "description": self.description,
            "inputSchema": { "type": "object", "properties": properties, "required": required },
            "annotations": { "readOnlyHint": reads, "destructiveHint": !reads && !["rename", "timeline", "task"].contains(&self.name), "openWorldHint": false },
        })
    }
}
