//! What both programs do around a command: worker mode, logging, errors and exit codes.

use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::sync::Mutex;

use serde::Serialize;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::writer::BoxMakeWriter;
use tracing_subscriber::prelude::*;
use ymem_model::Refusal;
use ymem_text::quoting::{self, for_terminal, one_line};

use crate::log_file::LogFile;

pub const NOTHING_FOUND: u8 = 1;
pub const FAILED: u8 = 2;

pub type Outcome = anyhow::Result<ExitCode>;

pub fn run(name: &str, command: impl Future<Output = Outcome>) -> ExitCode {
    if let Some(code) = ymem_backend::run_if_worker() {
        return code;
    }
    crate::allocator::limit_heaps();
    #[cfg(windows)]
    crate::windows_console::keep_streams_from_children();
    // Searches run on these threads, up to one for each core, and one must stay free for everything else.
    let threads = ymem_model::cores() + 1;
    let outcome = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(threads)
        .enable_all()
        .build()
        .map_err(Into::into)
        .and_then(|runtime| {
            let outcome = runtime.block_on(command);
            // A thread may still be waiting on stdin or on a source.
            runtime.shutdown_background();
            outcome
        });
    outcome.unwrap_or_else(|error| {
        if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        tell_error(name, &error);
        ExitCode::from(FAILED)
    })
}

pub fn tell_error(name: &str, error: &anyhow::Error) {
    tell(format_args!("{name}: {error:#}"));
    let details = error.downcast_ref::<Refusal>().into_iter().flat_map(|refusal| refusal.details.iter());
    for item in details
        .filter(|(key, _)| matches!(key.as_str(), "suggestions" | "headings" | "locations"))
        .filter_map(|(_, items)| items.as_array())
        .flatten()
    {
        let text = item
            .as_str()
            .map_or_else(|| format!("{} {}", item["source"].as_str().unwrap_or(""), item["path"]), str::to_owned);
        tell(format_args!("  {}", one_line(&text)));
    }
}

/// Logs go to stderr. `YMEM_LOG` overrides the level, as in `debug` or `ymem_sync=debug`.
pub fn start_logging(level: LevelFilter) {
    log_to(level, None);
}

pub(crate) fn log_to(level: LevelFilter, file: Option<LogFile>) {
    let default = || Targets::new().with_target("ymem", level).with_default(LevelFilter::OFF);
    let filter = std::env::var("YMEM_LOG").ok().and_then(|text| text.parse().ok()).unwrap_or_else(default);
    let colour = file.is_none() && std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    if file.is_some() {
        // Send panics to the log file, since nobody reads the stderr of a server that has one.
        std::panic::set_hook(Box::new(|panic| tracing::error!(panic = ?panic.to_string(), "a bug in ymem")));
    }
    let format = tracing_subscriber::fmt::layer()
        .with_writer(
            file.map_or_else(|| BoxMakeWriter::new(std::io::stderr), |file| BoxMakeWriter::new(Mutex::new(file))),
        )
        .with_ansi(colour)
        .with_target(false)
        .log_internal_errors(false);
    tracing_subscriber::registry().with(format).with(filter).init();
}

/// Prints a line on stderr, with terminal control characters made harmless. Unlike `eprintln!`, it does not panic if
/// stderr is closed.
pub fn tell(message: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{}", for_terminal(&message.to_string()));
}

pub fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    Ok(writeln!(std::io::stdout(), "{}", quoting::json(serde_json::to_string_pretty(value)?))?)
}

pub fn print_completions<Arguments: clap::CommandFactory>(shell: clap_complete::Shell) -> Outcome {
    let mut command = Arguments::command();
    let mut script = Vec::new();
    let name = command.get_name().to_owned();
    clap_complete::generate(shell, &mut command, name, &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
