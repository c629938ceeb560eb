//! Builds the memory commands' arguments from the table of MCP tools, so that the commands and the tools always agree.

use std::ffi::OsString;

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, Subcommand};
use serde_json::{Map, Value};
use ymem_api::{Kind, Param, Tool, Toolset};

use crate::asking::Asking;

pub struct ToolCall {
    pub tool: &'static Tool,
    pub arguments: Map<String, Value>,
    pub asking: Asking,
    pub agent: Option<String>,
}

/// Returns the parameters of `tool` that may also be positional, each with the clap id of its positional form.
fn placed(tool: &Tool) -> &'static [(&'static str, &'static str)] {
    match tool.name {
        "remember" => &[("statement", "STATEMENT")],
        "recall" => &[("query", "QUERY")],
        "revise" | "forget" => &[("id", "ID")],
        "organize" => &[("action", "ACTION")],
        "kv" => &[("action", "ACTION"), ("key", "KEY"), ("value", "VALUE")],
        "timeline" => &[("action", "ACTION"), ("note", "NOTE")],
        "task" => &[("action", "ACTION"), ("id", "ID"), ("content", "CONTENT")],
        "memory-read" => &[("what", "WHAT"), ("action", "ACTION")],
        _ => &[],
    }
}

/// Makes `--pinned false` into `--pinned=false`, so that `false` is not taken for the statement.
pub fn with_flag_values(given: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut words = Vec::<OsString>::new();
    let mut tool = None::<&Tool>;
    for word in given {
        let is_flag = |last: &OsString| {
            let mut flags = tool.iter().flat_map(|tool| tool.params).filter(|param| matches!(param.kind, Kind::Flag));
            flags.any(|param| *last == *format!("--{}", param.name.replace('_', "-")))
        };
        match words.last_mut() {
            Some(last) if is_flag(last) && ["true", "false"].iter().any(|value| word.eq_ignore_ascii_case(value)) => {
                last.extend(["=".into(), word])
            }
            _ => {
                tool = tool.or_else(|| Toolset::Memory.tools().find(|tool| word == tool.name));
                words.push(word);
            }
        }
    }
    words
}

fn help(param: &Param) -> String {
    match param.kind {
        Kind::Choice(choices) => format!("{} One of {}.", param.description, choices.join(", ")),
        _ => param.description.to_owned(),
    }
}

fn option(param: &Param) -> Arg {
    let arg = Arg::new(param.name).long(param.name.replace('_', "-")).help(help(param));
    match param.kind {
        // A flag's value needs `=`, so that the flag does not consume the positional argument after it.
        Kind::Flag => arg
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true")
            .value_name("BOOL")
            .value_parser(BoolishValueParser::new())
            .hide_possible_values(true),
        Kind::List | Kind::Commas => arg.action(ArgAction::Append),
        _ => arg.allow_hyphen_values(true),
    }
}

fn command(tool: &'static Tool) -> Command {
    let summary = tool.description.split(". ").next().unwrap_or_default().trim_end_matches('.');
    let mut command = Command::new(tool.name);
    for param in tool.params {
        command = command.arg(option(param).hide(placed(tool).iter().any(|(name, _)| *name == param.name)));
    }
    for (&(name, id), param) in
        placed(tool).iter().filter_map(|place| Some(place).zip(tool.params.iter().find(|param| param.name == place.0)))
    {
        let is_words = ["statement", "query", "note", "content"].contains(&name);
        let arg = Arg::new(id).help(help(param)).conflicts_with(name).allow_negative_numbers(true);
        command = command.arg(if is_words { arg.num_args(1..) } else { arg });
    }
    let agent = Arg::new("agent").long("agent").value_name("ID").help("The agent's id [default: $YMEM_AGENT_ID]");
    Asking::augment_args(command.arg(agent)).about(summary).long_about(tool.description)
}

impl Subcommand for ToolCall {
    fn augment_subcommands(parent: Command) -> Command {
        parent.subcommands(Toolset::Memory.tools().map(command))
    }

    fn augment_subcommands_for_update(parent: Command) -> Command {
        Self::augment_subcommands(parent)
    }

    fn has_subcommand(name: &str) -> bool {
        Toolset::Memory.tools().any(|tool| tool.name == name)
    }
}

impl FromArgMatches for ToolCall {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let called = matches
            .subcommand()
            .and_then(|(name, given)| Some((Toolset::Memory.tools().find(|tool| tool.name == name)?, given)));
        let (tool, given) = called.ok_or_else(|| clap::Error::new(clap::error::ErrorKind::InvalidSubcommand))?;
        let joined = |id: &str, with: &str| {
            Some(Value::from(given.get_many::<String>(id)?.map(String::as_str).collect::<Vec<_>>().join(with)))
        };
        let value = |param: &Param| match param.kind {
            Kind::Flag => given.get_one::<bool>(param.name).copied().map(Value::from),
            _ => joined(param.name, ",")
                .or_else(|| joined(placed(tool).iter().find(|(name, _)| *name == param.name)?.1, " ")),
        };
        let arguments = tool.params.iter().filter_map(|param| Some((param.name.to_owned(), value(param)?))).collect();
        Ok(Self {
            tool,
            arguments,
            asking: Asking::from_arg_matches(given)?,
            agent: given.get_one::<String>("agent").cloned(),
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}
