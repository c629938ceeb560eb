//! The write tools. Each starts from the file's current bytes, and is searchable when it returns.

use ymem_auth::{Caller, Visibility};
use ymem_model::{
    Code, DeleteArgs, Deleted, DocPath, DocumentRef, MergeArgs, Merged, Notice, Refusal, RenameArgs, Renamed, Result,
    SaveArgs, Saved,
};
use ymem_store::Version;
use ymem_sync::{Original, Source, existing_path, with_extension};
use ymem_text::Editable;

use crate::guarded::{Use, begin};
use crate::read::not_found;
use crate::{Service, links, similar_terms};

pub fn save(service: &Service, caller: &Caller, args: SaveArgs) -> Result<Saved> {
    let source = service.gate(caller).writable_source(&args.source)?;
    check_length(service, "content", &args.content)
        .map_err(|refusal| Refusal { error: refusal.error + ", with if_exists append", ..refusal })?;
    refuse_blank(&args.content)?;
    let given_terms = args.similar_terms.as_deref().map(similar_terms::parse).transpose()?;
    let filename = DocPath::parse("filename", &args.filename)?;
    let category = Some(args.category.trim_end_matches('/')).filter(|category| !category.is_empty());
    let category = category.map(|category| DocPath::parse("category", category)).transpose()?;
    let given = with_extension(&source, &ymem_model::join(category.as_deref().unwrap_or(""), &filename), "md");

    let (mut transaction, [path]) = begin(service, caller, &source, [(&given, Use::Save)])?;
    let mut created = false;
    let mut replaced_char_count = 0;
    let mut char_count = 0;
    let mut terms = None;
    let version = transaction.edit("save", &path, |original| {
        expect_version(original, args.expected_version.as_deref())?;
        let mut file = editable(&source, &path, original.map_or(&[], |original| &original.bytes))?;
        let old_text = original.map(|_| file.text());
        match (args.if_exists.as_deref(), original) {
            (Some("fail"), Some(original)) => {
                let error =
                    format!("{path:?} already exists; choose another filename, or pass if_exists append or overwrite");
                return Err(Refusal::new(Code::Exists, error).with("version", original.version.to_string()));
            }
            (Some("append"), _) => file.append(&args.content),
            _ => {
                replaced_char_count = old_text.as_ref().map_or(0, |text| text.chars().count());
                file.overwrite(&args.content);
            }
        }
        if let Some(given) = &given_terms {
            let (text, report) = similar_terms::add(&path, old_text.as_deref(), &file.text(), given)?;
            file.edit(&text);
            terms = Some(report);
        }
        created = original.is_none();
        char_count = file.text().chars().count();
        Ok(file.to_bytes()?)
    })?;
    let index_refresh = transaction.finish();
    Ok(Saved {
        saved: true,
        source: source.name(),
        path,
        version: version.to_string(),
        char_count,
        created,
        change: match args.if_exists.as_deref() {
            _ if created => "created",
            Some("append") => "appended",
            _ => "overwritten",
        },
        replaced_char_count,
        terms,
        index_refresh,
    })
}

pub fn rename(service: &Service, caller: &Caller, args: RenameArgs) -> Result<Renamed> {
    let source = service.gate(caller).writable_source(&args.source)?;
    let given = existing_path(&source, "old_path", &args.old_path)?;
    let extension = given.rsplit_once('.').map_or("md", |(_, extension)| extension);
    let wanted = with_extension(&source, &DocPath::parse("new_path", &args.new_path)?, extension);
    let (mut transaction, [old_path, path]) =
        begin(service, caller, &source, [(&given, Use::Remove), (&wanted, Use::Save)])?;
    refuse_link(&given, &old_path)?;
    let visibility = Visibility::of(caller, &source);
    let linking = source.read(|data, reader| {
        let Some(old) = reader.document(&old_path)? else { return Ok(Default::default()) };
        let (_, backlinks) = links::of(&visibility, data, reader, &old, links::MAX_LINKS)?;
        Ok((backlinks, links::broken_by_move(&visibility, data, reader, &old, &path)?))
    });
    if !transaction.rename(&old_path, &path)? {
        return Err(not_found(service, caller, &source, &given));
    }
    let (backlinks, broken_links) = linking.unwrap_or_default();
    let own_links = (!broken_links.is_empty()).then_some(Notice::LinksBroken { count: broken_links.len() });
    let left_behind = (!backlinks.is_empty()).then_some(Notice::LinksLeftBehind { count: backlinks.len() });
    let backlinks = backlinks.into_iter().map(|path| DocumentRef { source: source.name(), path });
    Ok(Renamed {
        renamed: true,
        source: source.name(),
        old_path,
        path,
        index_refresh: transaction.finish(),
        backlinks: backlinks.collect(),
        broken_links,
        notices: own_links.into_iter().chain(left_behind).collect(),
    })
}

pub fn merge(service: &Service, caller: &Caller, args: MergeArgs) -> Result<Merged> {
    let source = source_to_delete_from(service, caller, &args.source)?;
    let given =
        [existing_path(&source, "from_path", &args.from_path)?, existing_path(&source, "to_path", &args.to_path)?];
    let (mut transaction, [from_path, path]) =
        begin(service, caller, &source, [(&given[0], Use::Remove), (&given[1], Use::Edit)])?;
    refuse_link(&given[0], &from_path)?;
    let from = transaction.read(&from_path)?.ok_or_else(|| not_found(service, caller, &source, &given[0]))?;
    let from_file = editable(&source, &from_path, &from.bytes)?;
    // Refuses a file that did not decode cleanly, since the undecoded bytes would be lost when it is deleted.
    from_file.to_bytes()?;
    let addition = format!(
        "\n---\n\n## {}\n\n{}",
        from_path.strip_suffix(".md").unwrap_or(&from_path).replace(char::is_control, " "),
        from_file.text()
    );
    let mut old_char_count = 0;
    let mut char_count = 0;
    let version = transaction.edit("merge", &path, |original| {
        let original = original.ok_or_else(|| not_found(service, caller, &source, &given[1]))?;
        // Also compares metadata, since a case-insensitive share may know one file by two spellings.
        if from_path == path
            || (original.meta == from.meta && ymem_text::name_key(&from_path) == ymem_text::name_key(&path))
        {
            return Err(Refusal::new(Code::InvalidArgument, "from_path and to_path are the same note; give two notes"));
        }
        let mut file = editable(&source, &path, &original.bytes)?;
        old_char_count = file.text().chars().count();
        file.append(&addition);
        char_count = file.text().chars().count();
        Ok(file.to_bytes()?)
    })?;
    let kept = transaction.remove("merge", &from_path, &from).err();
    Ok(Merged {
        merged: true,
        source: source.name(),
        version: version.to_string(),
        old_char_count,
        char_count,
        source_removed: kept.is_none(),
        index_refresh: transaction.finish(),
        notices: kept
            .map(|refusal| Notice::NotRemoved { path: from_path.clone(), error: refusal.error })
            .into_iter()
            .collect(),
        from_path,
        path,
    })
}

pub fn delete(service: &Service, caller: &Caller, args: DeleteArgs) -> Result<Deleted> {
    let source = source_to_delete_from(service, caller, &args.source)?;
    let given = existing_path(&source, "path", &args.path)?;
    let (mut transaction, [path]) = begin(service, caller, &source, [(&given, Use::Remove)])?;
    refuse_link(&given, &path)?;
    let original = transaction.read(&path)?.ok_or_else(|| not_found(service, caller, &source, &given))?;
    transaction.remove("delete", &path, &original)?;
    let char_count = char_count(&source, &original.bytes);
    Ok(Deleted { deleted: true, source: source.name(), path, char_count, index_refresh: transaction.finish() })
}

pub(crate) fn check_may_delete(service: &Service) -> Result<()> {
    let error = "merge and delete are off; ask an admin to set allow_mcp_delete, or a person to remove the file";
    if service.config().allow_mcp_delete { Ok(()) } else { Err(Refusal::new(Code::DeleteDisabled, error)) }
}

fn source_to_delete_from(service: &Service, caller: &Caller, name: &str) -> Result<std::sync::Arc<Source>> {
    check_may_delete(service)?;
    service.gate(caller).writable_source(name)
}

pub fn check_length(service: &Service, argument: &str, text: &str) -> Result<()> {
    let limit = service.config().max_create_chars;
    match text.chars().nth(limit) {
        Some(_) => Err(Refusal::new(
            Code::TooLarge,
            format!("{argument} is over max_create_chars ({limit}); shorten it, or write it in parts"),
        )),
        None => Ok(()),
    }
}

/// How many characters a file has, or 0 if it is not text.
pub(crate) fn char_count(source: &Source, bytes: &[u8]) -> usize {
    Editable::open_as(bytes, source.settings().rules.encoding.as_deref()).map_or(0, |file| file.text().chars().count())
}

pub(crate) fn editable(source: &Source, path: &str, bytes: &[u8]) -> Result<Editable> {
    if !ymem_extract::is_editable(path, bytes) {
        return Err(Refusal::new(
            Code::NotEditable,
            format!("{path:?} is not plain text, so it cannot be written; save a Markdown note beside it"),
        ));
    }
    Ok(Editable::open_as(bytes, source.settings().rules.encoding.as_deref())?)
}

pub(crate) fn refuse_blank(text: &str) -> Result<()> {
    match text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}').is_empty() {
        true => Err(Refusal::new(Code::InvalidArgument, "the content would be blank; give some text")),
        false => Ok(()),
    }
}

/// Refuses to rename or remove a file through a link, which would act on the link's target and not on the link.
fn refuse_link(given: &str, real: &str) -> Result<()> {
    match given == real {
        true => Ok(()),
        false => Err(Refusal::new(Code::NotEditable, format!("{given:?} is a link to {real:?}; use that path"))),
    }
}

pub(crate) fn expect_version(original: Option<&Original>, expected: Option<&str>) -> Result<()> {
    let current = original.map(|original| original.version).as_ref().map(Version::to_string);
    if expected.is_none_or(|expected| current.as_deref() == Some(expected.trim())) {
        return Ok(());
    }
    let error = match current {
        Some(_) => {
            "the file has changed since that version; call get-document, and make the edit again on the new text"
        }
        None => "the file is gone since that version; call save without expected_version to create it again",
    };
    Err(Refusal::new(Code::Conflict, error).with("version", current))
}
