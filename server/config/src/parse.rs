//! Parses and validates the text of `config.json` into a [`Config`].

use std::io::Read as _;
use std::path::Path;

use jsonc_parser::ast::Value;
use jsonc_parser::{CollectOptions, ParseOptions};

use crate::fields::{Fields, Problem, Read, is_switched_on};
use crate::permissions::{self, members};
use crate::{
    Address, Config, ConfigError, DEFAULT_PORT, Engine, FORMAT_VERSION, Globs, Scheme, Scoring, SourceConfig, Upkeep,
    access, address,
};

const MAX_BYTES: u64 = 4 << 20;

/// Keys from myMemory versions after 0.4. They are tolerated with a warning, and have no effect.
const FOREIGN: &[&str] = &["multi_user"];

/// The text of a config file, or `None` if there is no such file.
pub fn read_text(file: &Path) -> Result<Option<String>, ConfigError> {
    let mut bytes = Vec::new();
    match std::fs::File::open(file).and_then(|opened| opened.take(MAX_BYTES + 1).read_to_end(&mut bytes)) {
        Ok(_) => {}
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        Err(cause) => return Err(ConfigError::Io { action: "read", file: file.to_owned(), cause }),
    }
    let invalid =
        |line, problem: &str| ConfigError::Invalid { file: file.to_owned(), line, problem: problem.to_owned() };
    if bytes.len() as u64 > MAX_BYTES {
        return Err(invalid(1, "the file is over 4 MB; check that this is the right file"));
    }
    // `decode` follows a BOM if there is one, so the UTF-16 files that Windows PowerShell writes are read too.
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) if !text.contains('\0') => Ok(Some(text.into_owned())),
        (text, ..) => {
            let line = text.split('\n').position(|line| line.contains(['\u{fffd}', '\0'])).unwrap_or(0) + 1;
            Err(invalid(line, "the text is not UTF-8; save the file as UTF-8"))
        }
    }
}

pub(crate) fn syntax() -> ParseOptions {
    ParseOptions { allow_missing_commas: false, allow_extended_string_escapes: false, ..ParseOptions::default() }
}

pub(crate) fn syntax_error(error: &jsonc_parser::errors::ParseError, file: &Path) -> ConfigError {
    let cause = error.kind().to_string();
    let hint =
        if cause.contains("escape") { "; write a backslash as \\\\, or use /" } else { "; correct the JSON there" };
    let problem = format!("{cause} at column {}{hint}", error.column_display());
    ConfigError::Invalid { file: file.to_owned(), line: error.line_display(), problem }
}

/// Returns the default config for a file that is invalid, but with that file's `data_dir` if it can still be read.
pub fn defaults_with_data_dir_of(file: &Path) -> Option<Config> {
    let text = read_text(file).ok()??;
    let mut config = parse_config("{}", file).ok()?;
    let root = jsonc_parser::parse_to_ast(&text, &CollectOptions::default(), &ParseOptions::default())
        .ok()
        .and_then(|parsed| parsed.value);
    if let Some(Ok(mut fields)) = root.as_ref().map(|root| Fields::new(root, "")) {
        config.data_dir = fields.path("data_dir", file.parent()?).ok()?.unwrap_or(config.data_dir);
    }
    Some(config)
}

/// Parses and validates a config. Relative paths in `text` are resolved from the folder of `file`.
pub fn parse_config(text: &str, file: &Path) -> Result<Config, ConfigError> {
    let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &syntax());
    let Some(root) = parsed.map_err(|error| syntax_error(&error, file))?.value else {
        // An empty file is an error and not the defaults, because an editor may empty the file for a
        // moment while it saves.
        let problem = "the file is empty; write {} for the defaults".to_owned();
        return Err(ConfigError::Invalid { file: file.to_owned(), line: 1, problem });
    };
    config(&root, file.parent().unwrap_or(Path::new(""))).map_err(|Problem { at, message }| {
        let line = text.as_bytes()[..at].iter().filter(|&&byte| byte == b'\n').count() + 1;
        ConfigError::Invalid { file: file.to_owned(), line, problem: message }
    })
}

fn config(root: &Value<'_>, base: &Path) -> Read<Config> {
    let mut fields = Fields::new(root, "")?;
    if let Some(version) = fields.integer::<u32>("version", 1..=u32::MAX)?.filter(|&version| version > FORMAT_VERSION) {
        return Err(fields.problem("version", format!("format {version} is from a newer ymem; upgrade ymem")));
    }
    if fields.peek("multi_user").is_some_and(is_switched_on) {
        let problem = "ymem tells users apart by tokens, and ignoring this key would widen access; run `ymem-config \
                       import-users`, which gives each user a token and keeps their folder to them";
        return Err(fields.problem("multi_user", problem));
    }
    let foreign = FOREIGN.iter().filter(|key| fields.peek(key).is_some());
    let mut warnings: Vec<String> =
        foreign.map(|key| format!("the key \"{key}\" is from a later myMemory and has no effect")).collect();

    let chunk_size = fields.integer("chunk_size", 100..=10_000)?.unwrap_or(800);
    let scoring = scoring(&mut fields, Scoring::default())?;
    let poll_interval = fields.integer("poll_interval", 0..=86_400)?;
    let opensearch = crate::opensearch::parse(&mut fields, base, &mut warnings)?;
    let config = Config {
        host: host(&mut fields)?,
        port: fields.integer("port", 0..=65_535)?.unwrap_or(DEFAULT_PORT),
        poll_interval,
        extensions: extensions(&mut fields)?,
        extra_extensions: extension_list(&mut fields, "extra_extensions")?.unwrap_or_default(),
        chunk_size,
        chunk_overlap: fields.integer("chunk_overlap", 0..=chunk_size as u32 - 1)?.unwrap_or(120.min(chunk_size / 2)),
        max_results: fields.integer("max_results", 1..=100)?.unwrap_or(20),
        snippet_chars: fields.integer("snippet_chars", 100..=20_000)?.unwrap_or(1200),
        max_doc_chars: fields.integer("max_doc_chars", 1000..=1_000_000)?.unwrap_or(40_000),
        max_create_chars: fields.integer("max_create_chars", 1000..=1_000_000)?.unwrap_or(100_000),
        max_file_mb: fields.integer("max_file_mb", 1..=1000)?.unwrap_or(100),
        max_cached_docs: fields.integer("max_cached_docs", 0..=u32::MAX)?,
        max_concurrent_requests: fields.integer("max_concurrent_requests", 1..=10_000)?.unwrap_or(256),
        io_timeout: fields.integer("io_timeout", 1..=3600)?.unwrap_or(10),
        io_concurrency: fields.integer("io_concurrency", 1..=256)?.unwrap_or(32),
        extract_timeout: fields.integer("extract_timeout", 1..=3600)?.unwrap_or(120),
        extract_memory_mb: fields.integer("extract_memory_mb", 16..=65_536)?.unwrap_or(1024),
        history_days: fields.integer("history_days", 1..=36_500)?.unwrap_or(90),
        history_max_mb: fields.integer("history_max_mb", 1..=1_000_000)?.unwrap_or(1024),
        domain_terms: fields.strings("domain_terms")?.unwrap_or_default(),
        synonyms: fields.string_lists("synonyms")?.unwrap_or_default(),
        allow_mcp_delete: fields.boolean("allow_mcp_delete")?.unwrap_or(false),
        link_graph: fields.boolean("link_graph")?.unwrap_or(false),
        auto_save: fields.boolean("auto_save")?.unwrap_or(false),
        sources: sources(&mut fields, base, &scoring, poll_interval, opensearch.is_some(), &mut warnings)?,
        opensearch,
        scoring,
        auth: access::auth(&mut fields, base)?,
        tls: crate::tls::parse(&mut fields, base)?,
        semantic: crate::semantic::parse(&mut fields, base)?,
        ocr: crate::ocr::parse(&mut fields, base)?,
        upkeep: upkeep(&mut fields)?,
        audit: access::audit(&mut fields)?,
        public_url: fields.url("public_url")?.map(|url| crate::without_mcp(&url).to_owned()),
        client_timeout: fields.integer("client_timeout", 1..=3600)?.unwrap_or(60),
        search_timeout_ms: fields.integer("search_timeout_ms", 1..=3_600_000)?.unwrap_or(10_000),
        allowed_hosts: fields.strings("allowed_hosts")?.unwrap_or_default(),
        allowed_origins: origins(&mut fields)?,
        data_dir: fields.path("data_dir", base)?.unwrap_or_else(|| base.join("data")),
        warnings,
    };
    fields.finish(FOREIGN)?;
    Ok(config)
}

fn host(fields: &mut Fields<'_>) -> Read<String> {
    let host = fields.string("host")?.unwrap_or_else(|| "127.0.0.1".to_owned());
    let is_name = host.contains(|c: char| c.is_ascii_alphabetic())
        && host.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '-'));
    if is_name || host.parse::<std::net::IpAddr>().is_ok() {
        Ok(host)
    } else {
        Err(fields.problem("host", "must be an address or a name without a port, such as \"127.0.0.1\""))
    }
}

fn origins(fields: &mut Fields<'_>) -> Read<Vec<String>> {
    let origins = fields.strings("allowed_origins")?.unwrap_or_default();
    match origins.iter().find(|origin| *origin != "*" && !origin.contains("://")) {
        Some(origin) => {
            Err(fields
                .problem("allowed_origins", format!("{origin:?} needs a scheme, as in \"https://app.example.com\"")))
        }
        None => Ok(origins),
    }
}

fn extensions(fields: &mut Fields<'_>) -> Read<Option<Vec<String>>> {
    match extension_list(fields, "extensions")? {
        Some(none) if none.is_empty() => Err(fields.problem("extensions", MUST_LIST_EXTENSIONS)),
        list => Ok(list),
    }
}

const MUST_LIST_EXTENSIONS: &str = "must list one or more extensions, such as [\".md\", \".txt\"]";

fn extension_list(fields: &mut Fields<'_>, key: &'static str) -> Read<Option<Vec<String>>> {
    let Some(given) = fields.strings(key)? else { return Ok(None) };
    let bare: Vec<String> =
        given.iter().map(|text| text.trim().trim_start_matches(['*', '.']).to_lowercase()).collect();
    if bare.iter().any(|text| text.is_empty() || text.contains(['.', '/', '\\', '*', ',', ' '])) {
        return Err(fields.problem(key, MUST_LIST_EXTENSIONS));
    }
    Ok(Some(bare))
}

fn encoding(fields: &mut Fields<'_>) -> Read<Option<String>> {
    let Some(label) = fields.string("encoding")? else { return Ok(None) };
    match encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()) {
        Some(encoding) => Ok(Some(encoding.name().to_owned())),
        None => Err(fields.problem("encoding", "must name an encoding, such as \"windows-1252\", \"gbk\" or \"big5\"")),
    }
}

fn upkeep(parent: &mut Fields<'_>) -> Read<Option<Upkeep>> {
    let Some(mut fields) = parent.object("upkeep")? else { return Ok(None) };
    let upkeep = Upkeep {
        every_hours: fields.integer("every_hours", 1..=8760)?.unwrap_or(24),
        decay: fields.boolean("decay")?.unwrap_or(true),
        archive: fields.boolean("archive")?.unwrap_or(true),
        days: fields.integer("days", 1..=36_500)?.unwrap_or(Upkeep::DAYS),
        threshold: fields.number("threshold", 0.0..=1.0)?.unwrap_or(Upkeep::THRESHOLD),
    };
    fields.finish(&[])?;
    Ok(Some(upkeep))
}

fn scoring(parent: &mut Fields<'_>, base: Scoring) -> Read<Scoring> {
    let Some(mut fields) = parent.object("scoring")? else { return Ok(base) };
    let scoring = Scoring {
        recency_window_days: fields.number("recency_window_days", 0.0..=36_500.0)?.unwrap_or(base.recency_window_days),
        recency_bonus: fields.number("recency_bonus", 0.0..=1000.0)?.unwrap_or(base.recency_bonus),
        path_match_bonus: fields.number("path_match_bonus", 0.0..=1000.0)?.unwrap_or(base.path_match_bonus),
        strip_wikilinks: fields.boolean("strip_wikilinks")?.unwrap_or(base.strip_wikilinks),
        historical_keywords: fields.strings("historical_keywords")?.unwrap_or(base.historical_keywords),
        // Negative values are allowed because scoring uses the absolute value: 8 and -8 are the same penalty.
        historical_penalty: fields.number("historical_penalty", -1000.0..=1000.0)?.unwrap_or(base.historical_penalty),
    };
    fields.finish(&[])?;
    Ok(scoring)
}

fn globs(fields: &mut Fields<'_>, key: &'static str) -> Read<Globs> {
    Globs::new(fields.strings(key)?.unwrap_or_default()).map_err(|problem| fields.problem(key, problem))
}

fn sources(
    parent: &mut Fields<'_>,
    base: &Path,
    shared: &Scoring,
    poll_interval: Option<u32>,
    has_cluster: bool,
    warnings: &mut Vec<String>,
) -> Read<Vec<SourceConfig>> {
    let mut sources: Vec<SourceConfig> = Vec::new();
    for mut fields in parent.objects("sources")? {
        let source = read_source(&mut fields, base, shared, poll_interval, warnings)?;
        check_combinations(&fields, &source, has_cluster)?;
        if sources.iter().any(|other| other.name.as_str().to_lowercase() == source.name.as_str().to_lowercase()) {
            return Err(fields.problem(
                "name",
                format!("there is already a source called \"{}\"; choose another name", source.name),
            ));
        }
        sources.push(source);
    }
    Ok(sources)
}

/// `shared` and `poll_interval` are the config's own settings, which the source may override.
fn read_source(
    fields: &mut Fields<'_>,
    base: &Path,
    shared: &Scoring,
    poll_interval: Option<u32>,
    warnings: &mut Vec<String>,
) -> Read<SourceConfig> {
    if fields.string("type")?.is_some_and(|kind| kind != "local") {
        return Err(
            fields.problem("type", "must be \"local\"; give a share's address as url, or its mount point as dir")
        );
    }
    let name = fields.string("name")?;
    let address = match crate::remote::parse(fields, base, name.as_deref(), warnings)? {
        Some(remote) => Some(Address::Server(remote)),
        None => address::parse(fields, base, warnings)?,
    };
    Ok(SourceConfig {
        writable: fields.boolean("writable")?.unwrap_or(true),
        description: fields.string("description")?.unwrap_or_default(),
        scoring: scoring(fields, shared.clone())?,
        poll_interval: fields.integer("poll_interval", 0..=86_400)?.or(poll_interval),
        include: globs(fields, "include")?,
        exclude: globs(fields, "exclude")?,
        extra_extensions: extension_list(fields, "extra_extensions")?.unwrap_or_default(),
        extensions: extensions(fields)?,
        catalog: fields.boolean("catalog")?,
        encoding: encoding(fields)?,
        open_as: fields.string("open_as")?,
        downloads: fields.boolean("downloads")?.unwrap_or(false),
        readers: members(fields, "readers")?,
        writers: members(fields, "writers")?,
        rules: permissions::rules(fields)?,
        permissions: permissions::permissions(fields)?,
        bypass_traverse: fields.boolean("bypass_traverse")?.unwrap_or(false),
        semantic: fields.boolean("semantic")?.unwrap_or(false),
        engine: crate::opensearch::engine(fields)?,
        memory: fields.boolean("memory")?.unwrap_or(false),
        ocr: fields.boolean("ocr")?.unwrap_or(false),
        // `finish` runs before the check for missing keys, because a missing key is most likely a misspelt one.
        name: {
            fields.finish(&[])?;
            let name = name.ok_or_else(|| fields.problem("name", "is missing; every source needs one"))?;
            name.parse().map_err(|problem| fields.problem("name", problem))?
        },
        address: address
            .ok_or_else(|| fields.problem("dir", "is missing; give the folder to serve, a share's url, or a server"))?,
    })
}

/// Refuses settings of a source that are each valid, but do not go together.
fn check_combinations(fields: &Fields<'_>, source: &SourceConfig, has_cluster: bool) -> Read<()> {
    if source.engine == Engine::OpenSearch && source.memory {
        return Err(fields.problem("engine", "must stay \"embedded\" in a memory source; remove it"));
    }
    if source.engine == Engine::OpenSearch && !has_cluster {
        return Err(fields.problem("engine", "needs a cluster; first `ymem-config config set opensearch.urls URL`"));
    }
    if source.mirrors() && source.memory {
        return Err(
            fields.problem("permissions", "cannot be mirrored in a memory source; use private records or rules")
        );
    }
    if source.mirrors() && matches!(&source.address, Address::Share(share) if share.url.scheme != Scheme::Smb) {
        return Err(fields.problem("permissions", "cannot be mirrored over WebDAV; use an smb:// address, or rules"));
    }
    Ok(())
}
