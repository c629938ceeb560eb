//! What an MCP client asks for in its URL, or in the flags of `ymem stdio`.

use std::str::FromStr;

use ymem_model::{Code, Refusal};

use crate::arguments::coerce;
use crate::params::{Kind, Param, optional};
use crate::tools::{Tool, documents, memory};

const AUTO_SAVE: Param = optional("auto_save", Kind::Flag, "It tells the agent to store what it learns.");

#[derive(Clone, Copy, Default)]
pub struct McpOptions {
    pub tools: Toolset,
    pub format: Format,
    /// Takes the place of the config's `auto_save`.
    pub auto_save: Option<bool>,
}

/// Which tools are offered.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Toolset {
    #[default]
    All,
    Search,
    Memory,
    /// Only `search` and `fetch`, in the shape that OpenAI's connectors require.
    Connector,
}

/// Which forms a tool's result has.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Format {
    /// The text, and the fields as `structuredContent`.
    #[default]
    Both,
    /// The text alone, in pages that every client passes on whole.
    Text,
}

impl McpOptions {
    /// Reads a URL's parameters. Those that are not options are ignored.
    pub(crate) fn from_query(query: Option<&str>) -> Result<Self, Refusal> {
        let invalid = |problem: String| Refusal::new(Code::InvalidArgument, problem);
        let mut options = Self::default();
        for (name, value) in form_urlencoded::parse(query.unwrap_or_default().as_bytes()) {
            match &*name {
                "tools" => options.tools = value.parse().map_err(invalid)?,
                "format" => options.format = value.parse().map_err(invalid)?,
                "auto_save" => options.auto_save = coerce(&AUTO_SAVE, value.into())?.and_then(|flag| flag.as_bool()),
                _ => {}
            }
        }
        Ok(options)
    }

    /// The parameters that ask another ymem process for the same.
    pub(crate) fn to_query(self) -> Vec<(&'static str, String)> {
        let tools = match self.tools {
            Toolset::All => "all",
            Toolset::Search => "search",
            Toolset::Memory => "memory",
            Toolset::Connector => "connector",
        };
        let format = match self.format {
            Format::Both => "both",
            Format::Text => "text",
        };
        vec![("tools", tools.to_owned()), ("format", format.to_owned())]
    }
}

impl Toolset {
    pub fn tools(self) -> impl Iterator<Item = &'static Tool> {
        let documents = documents::TOOLS.iter().filter(move |_| matches!(self, Self::All | Self::Search));
        documents.chain(memory::TOOLS.iter().filter(move |_| matches!(self, Self::All | Self::Memory)))
    }
}

impl FromStr for Toolset {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "" | "all" | "search,memory" | "memory,search" => Ok(Self::All),
            "search" => Ok(Self::Search),
            "memory" => Ok(Self::Memory),
            "connector" => Ok(Self::Connector),
            _ => Err("tools must be connector, search, memory or all".to_owned()),
        }
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "" | "both" => Ok(Self::Both),
            "text" => Ok(Self::Text),
            _ => Err("format must be text or both".to_owned()),
        }
    }
}
