//! `ymem-config source`.

use std::io::{IsTerminal, Write};
use std::path::Path;

use anyhow::bail;
use serde_json::{Value, json};
use ymem_cli::program::{print_json, tell};
use ymem_client::Method;
use ymem_config::{Draft, Engine};
use ymem_model::{Confirmed, counted};
use ymem_service::Setup;
use ymem_text::quoting::one_line;

use crate::args::{SourceCommand, SourceOptions};
use crate::target::Target;
use crate::{address, change, rules, with_service};

pub async fn run(target: &Target, command: SourceCommand, json: bool) -> anyhow::Result<()> {
    let file = target.file.as_path();
    match command {
        SourceCommand::List => list(file, json),
        SourceCommand::Add { name, mut address, options } => {
            let password = address::ask_for_password(file, &name, true, &mut address)?;
            // It is written out, so that renaming the source here does not change which one it is there.
            address.remote = address.remote.or_else(|| address.server.is_some().then(|| name.clone()));
            let edit = |draft: &Draft| {
                // Add the source under an empty name and rename it last. Otherwise the options could be set on an
                // existing source with the same name.
                draft.add_source(&json!({ "name": "" }));
                address::set(draft, "", &address)?;
                set_options(draft, "", &options)?;
                Ok(draft.set(Some(""), &["name"], Some(&name.as_str().into()))?)
            };
            change::apply_with(file, &format!("Added source {name}."), password.as_slice(), edit).await
        }
        SourceCommand::Edit { source, name, mut address, remove_rule, options } => {
            let password = address::ask_for_password(file, &source, false, &mut address)?;
            let edit = |draft: &Draft| {
                address::set(draft, &source, &address)?;
                remove_rule.iter().try_for_each(|path| rules::remove(draft, &source, path))?;
                set_options(draft, &source, &options)?;
                Ok(draft.set(Some(&source), &["name"], Some(&name.as_deref().unwrap_or(&source).into()))?)
            };
            let done = format!("Changed source {}.", name.as_deref().unwrap_or(&source));
            change::apply_with(file, &done, password.as_slice(), edit).await
        }
        SourceCommand::Remove { name, yes } => {
            if !yes && !agrees(&format!("Stop serving {name}? Its files are not touched."))? {
                bail!("nothing was changed; pass --yes to remove the source without being asked");
            }
            let sources = Setup::from_file(file).ok().flatten().map(|setup| setup.config.sources).unwrap_or_default();
            let is_remote = sources.iter().any(|own| own.name.as_str() == name && own.address.remote().is_some());
            let index = if is_remote { "" } else { ", and its index is kept for 30 days" };
            let done = format!("Removed source {name}. Its files are untouched{index}.");
            change::apply(file, &done, |draft| Ok(draft.remove_source(&name)?)).await
        }
        SourceCommand::Confirm { name, unmounted } => confirm(target.find(Some(&name))?, name, unmounted, json).await,
    }
}

fn list(file: &Path, json: bool) -> anyhow::Result<()> {
    let sources = Setup::from_file(file)?.map(|setup| setup.config.sources).unwrap_or_default();
    if json {
        return print_json(&json!({ "sources": sources }));
    }
    if sources.is_empty() {
        tell("There are no sources; add one with `ymem-config source add NAME --dir DIR --readonly`.");
    }
    let width = sources.iter().map(|source| source.name.as_str().chars().count()).max().unwrap_or(0);
    for source in &sources {
        let access = if source.writable { "writable " } else { "read-only" };
        let line = format!("{:width$}  {access}  {}  {}", source.name, source.address, source.description);
        writeln!(std::io::stdout(), "{}", one_line(line.trim_end()))?;
        if source.mirrors() {
            writeln!(std::io::stdout(), "  mirrors its share's permissions")?;
        }
        if source.engine == Engine::OpenSearch {
            writeln!(std::io::stdout(), "  its text is indexed by OpenSearch")?;
        }
        for rule in &source.rules {
            writeln!(std::io::stdout(), "  {}", one_line(&rules::describe(rule)))?;
        }
    }
    Ok(())
}

async fn confirm(setup: Setup, name: String, unmounted: bool, json: bool) -> anyhow::Result<()> {
    let query: Vec<_> = [("source", name)].into_iter().chain(unmounted.then(|| ("unmounted", String::new()))).collect();
    let confirmed: Confirmed =
        with_service(setup, async |client| client.request(Method::Post, "/local/confirm", &query).await).await?;
    if json {
        return print_json(&confirmed);
    }
    for notice in confirmed.notices.iter() {
        tell(one_line(&notice.to_string()));
    }
    for path in &confirmed.rules {
        writeln!(std::io::stdout(), "The rule for {path:?} now covers only the places where its folder has been.")?;
    }
    Ok(writeln!(
        std::io::stdout(),
        "{} is {}; {} left the index.",
        confirmed.source,
        confirmed.state,
        counted(confirmed.removed, "file")
    )?)
}

fn set_options(draft: &Draft, source: &str, options: &SourceOptions) -> anyhow::Result<()> {
    if options.readonly || options.writable {
        draft.set(Some(source), &["writable"], Some(&options.writable.into()))?;
    }
    for (key, _) in [("memory", options.memory), ("semantic", options.semantic), ("downloads", options.downloads)]
        .into_iter()
        .filter(|(_, is_set)| *is_set)
    {
        draft.set(Some(source), &[key], Some(&true.into()))?;
    }
    let texts = [("description", &options.desc), ("permissions", &options.permissions), ("engine", &options.engine)];
    for (key, text) in texts {
        if let Some(text) = text {
            draft.set(Some(source), &[key], Some(&text.as_str().into()))?;
        }
    }
    let mut lists = given_lists([("include", &options.include), ("exclude", &options.exclude)]);
    let members = given_lists([("readers", &options.readers), ("writers", &options.writers)]);
    match &options.rule {
        Some(path) => rules::set(draft, source, path, members)?,
        None => lists.extend(members),
    }
    for (key, list) in lists {
        draft.set(Some(source), &[key], list.as_ref())?;
    }
    change::set_scoring(draft, Some(source), &options.scoring)
}

/// The lists that were given, by their keys. One that was given as `""` is `None`, and is to be removed.
fn given_lists(options: [(&'static str, &Vec<String>); 2]) -> Vec<(&'static str, Option<Value>)> {
    let list = |given: &[String]| {
        let items: Vec<&String> = given.iter().filter(|item| !item.is_empty()).collect();
        (!items.is_empty()).then(|| json!(items))
    };
    options.into_iter().filter(|(_, given)| !given.is_empty()).map(|(key, given)| (key, list(given))).collect()
}

fn agrees(question: &str) -> anyhow::Result<bool> {
    if std::io::stdin().is_terminal() {
        write!(std::io::stderr(), "{} [y/N] ", one_line(question))?;
    }
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
