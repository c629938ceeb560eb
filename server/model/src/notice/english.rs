//! The English sentence of each notice.

use std::fmt;

use ymem_text::quoting::{with_marks, word};

use super::{ModelState, Notice, ShownPart};
use crate::plural::counted;

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&with_marks(&fmt::from_fn(|f| self.in_english(f)).to_string()))
    }
}

impl Notice {
    fn in_english(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SourceUnavailable { source, state, reason } => {
                write!(f, "Source \"{source}\" is {state}: {reason}. What is marked stale is its last stored copy.")
            }
            Self::SiteMissing { source, reason } => write!(f, "Source \"{source}\" is left out: {reason}."),
            Self::SiteTooOld { source, lacks } => {
                write!(f, "Source \"{source}\" is left out of {lacks}, which its server lacks; upgrade that server.")
            }
            Self::ClusterMissing { source, fault } => write!(
                f,
                "Source \"{source}\" is left out, as its OpenSearch cluster {fault}. find, grep and get-document still \
                 work there."
            ),
            Self::ClusterBehind { source, fault } => {
                let cause = fault.map_or_else(|| "is catching up".to_owned(), |fault| fault.to_string());
                write!(
                    f,
                    "In source \"{source}\", the text of new and changed files may be missing, as its OpenSearch \
                     cluster {cause}. grep has it."
                )
            }
            Self::TooManyForFacets { source, limit } => write!(
                f,
                "The facets leave out source \"{source}\", as over {limit} files match in its OpenSearch cluster. Narrow \
                 the search."
            ),
            Self::DataFolderFault { source } => write!(
                f,
                "Source \"{source}\" may be out of date, as the data folder has a fault, such as a full disk."
            ),
            Self::StillIndexing { source } => {
                write!(f, "Source \"{source}\" is still indexing, so some files may be missing.")
            }
            Self::NoAccount { source } => write!(
                f,
                "Source \"{source}\" shows each account what the share lets it read, and yours is not known, so its \
                 files are left out. Sign in to the console for a token of your own, or ask an admin."
            ),
            Self::DirectoryAway => f.write_str(
                "The directory does not answer, so whatever you may read through your account or its groups is left \
                 out. Try again later, or tell an admin.",
            ),
            Self::LeftOut { error: text, .. } | Self::Other { text } => f.write_str(text),
            Self::UnknownArgument { argument, nearest } => {
                write!(f, "There is no argument {argument:?}; did you mean \"{nearest}\"?")
            }
            Self::NoSources => {
                f.write_str("There are no sources that you may read. An admin adds one with `ymem-config source add`.")
            }
            Self::NoWords => f.write_str("The query has no words to look for; punctuation is not indexed."),
            Self::FilteredOut => f.write_str(
                "Some documents have these words, but none passes the filters; \
                 try again without path, type, tags, after, before or exclude.",
            ),
            Self::PhraseLoosened { phrases } => {
                let quoted: Vec<String> = phrases.iter().map(|phrase| format!("{phrase:?}")).collect();
                write!(
                    f,
                    "No document that was searched has the exact phrase {}, so its words were matched loosely.",
                    quoted.join(" with ")
                )
            }
            Self::NothingMatched { words } => write!(f, "Nothing matched: {}.", words.join(", ")),
            Self::FoundInside { words } => write!(f, "Found only inside longer words: {}.", words.join(", ")),
            Self::Excluded { words } => {
                write!(f, "A minus sign left out the documents that have: {}.", words.join(", "))
            }
            Self::WildcardsIgnored { words } => {
                write!(
                    f,
                    "The query has too many wildcards, so these were taken without their *: {}.",
                    words.join(", ")
                )
            }
            Self::DidYouMean { typed, spelling } => write!(f, "Did you mean \"{spelling}\" for \"{typed}\"?"),
            Self::MaxCharsReached { hits } => write!(f, "max_chars left room for {hits} hits only."),
            Self::SemanticOff => f.write_str("Semantic search is not on, so these are keyword results."),
            Self::KeywordsOnly { model } => write!(f, "These are keyword results only, as the semantic model {model}."),
            Self::PartlyEmbedded { source, percent } => {
                write!(f, "Source \"{source}\" is {percent}% embedded; the rest is found by keywords only.")
            }
            Self::NotReranked { model } => write!(f, "These hits were not reranked, as the reranker {model}."),
            Self::PartlyReranked { hits } => write!(f, "Only the first {hits} hits were reranked in the time allowed."),
            Self::AgeInMinutes { minutes } => {
                write!(f, "{minutes}m was taken as {minutes} minutes. For months, write {minutes}mo.")
            }
            Self::NoSuchKind { typed } => {
                let kinds = crate::kinds().collect::<Vec<_>>().join(", ");
                write!(f, "The type {typed:?} was taken as an extension, such as dwg. The kinds are: {kinds}.")
            }
            Self::PathReadAs { typed, source, path } => {
                let within = source.as_ref().map(|source| format!(" in source \"{source}\"")).unwrap_or_default();
                let meant = if path.is_empty() { "everything".to_owned() } else { format!("{path:?}") };
                write!(f, "The path {typed:?} was read as {meant}{within}.")
            }
            Self::FacetCut { facet, shown, total } => {
                write!(f, "The facet {facet} has {total} values, and only the commonest {shown} are shown.")
            }
            Self::NoSuchName => f.write_str(
                "No name matches within the filters. Try a shorter part of it, or search for what the file says.",
            ),
            Self::NameLoosened { found, words } => {
                write!(f, "No path has all {words} words, so these have {found} of them.")
            }
            Self::NoCatalog { source } => {
                write!(
                    f,
                    "Source \"{source}\" has catalog off, so its folders and its files of other kinds are not known."
                )
            }
            Self::NotSearched { unread, name_only } => {
                let parts =
                    [(unread, "that could not be read in full (see list-sources)"), (name_only, "of other kinds")];
                let parts = parts.into_iter().filter(|(count, _)| **count > 0);
                let parts: Vec<String> =
                    parts.map(|(count, why)| format!("{} {why}", counted(*count, "file"))).collect();
                write!(f, "Only stored text is searched, which leaves out: {}.", parts.join("; "))
            }
            Self::CountCutShort { files } => write!(
                f,
                "search_timeout_ms passed with {} not searched, so the totals are lower bounds. \
                 Narrow it by source, path or type.",
                counted(*files, "file")
            ),
            Self::TakenLiterally => f.write_str("The pattern was looked for as it is. If it is a regex, set regex."),
            Self::PastTheEnd { chars, line } => {
                write!(f, "That is past the end, which is at character {chars} on line {line}.")
            }
            Self::NoText { problem } => write!(f, "This file has no text ({problem})."),
            Self::NotAllRead { problem } => write!(f, "Not all of this file is read: {}.", problem.unread()),
            Self::EncodingGuessed { encoding } => write!(
                f,
                "This file does not say its encoding, and {encoding} was guessed. If signs look wrong, set encoding on \
                 the source."
            ),
            Self::HoldsFiles { count, folder } => {
                write!(
                    f,
                    "Files in this one are read under their own paths. There are {count}, in the folder {folder:?}."
                )
            }
            Self::NumberAsDisplayed => f.write_str(
                "A number matches only as it is displayed. search finds it with other separators, \
                 and query-table finds it in a cell that shows it rounded.",
            ),
            Self::CellsRounded => {
                f.write_str("Some cells hold more digits than their sheet shows here; query-table has the true values.")
            }
            Self::TotalRows { rows, count, left_out } => {
                let effect = match left_out {
                    true => {
                        "They are left out here, so that nothing counts twice. To keep them, name the column _total"
                    }
                    false => "They count as rows here. To leave them out, add WHERE NOT _total",
                };
                write!(f, "Some rows are totals, or notes below them: {}. {effect}.", row_list(rows, *count))
            }
            Self::HiddenRows { rows, count } => {
                write!(f, "Some rows are hidden in the sheet, and count here: {}.", row_list(rows, *count))
            }
            Self::OtherValues { column, rows, count } => write!(
                f,
                "Column {column:?} has text that is no number or date, and cannot be added up or compared: {}.",
                row_list(rows, *count)
            ),
            Self::MergedOnce { column } => {
                write!(f, "In column {column:?}, a number that is merged over several rows is only in the first.")
            }
            Self::StruckLeftOut { column } => write!(f, "In column {column:?}, what is struck out is left out."),
            Self::DatesAsText { column } => write!(
                f,
                "Column {column:?} does not show whether the day or the month comes first, so it is text, \
                 and does not sort or compare as dates."
            ),
            Self::OtherTables { table, total } => {
                write!(
                    f,
                    "This is table {table} of {total} in the file. Call query-table without sql to see the others, \
                     or with sheet * for all that have these columns."
                )
            }
            Self::TablesJoined { tables, total } => {
                write!(f, "Of the file's {}, t has the {tables} with these columns.", counted(*total, "table"))
            }
            Self::RowsCut { shown, total } => {
                write!(f, "Only {shown} of {total} rows are shown; go on with LIMIT and OFFSET, or raise limit.")
            }
            Self::TablesCut { shown, total } => {
                write!(f, "Only {shown} of {total} tables are shown; give table to see a later one.")
            }
            Self::SeveralHeadings { count, lines } => {
                let lines = lines.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
                write!(
                    f,
                    "{count} headings match, on lines {lines}, and this is the first. For another, give its trail (A > B) or line_start."
                )
            }
            Self::OutlineCut { shown, total } => {
                write!(f, "Only {shown} of {total} sections are listed; read one by heading or location for the rest.")
            }
            Self::KeptVersion => f.write_str("This is an earlier version, from the history. The file may differ now."),
            Self::NoLongerThere => f.write_str("The file is no longer there; restore can bring a kept version back."),
            Self::HistoryOfTools { only_own } => {
                let whose = if *only_own { "your own changes" } else { "the changes made" };
                write!(f, "The history has only {whose} through ymem, and no edits that people made in the folder.")
            }
            Self::HistoryCut { shown, total } => write!(f, "Only the newest {shown} of {total} changes are shown."),
            Self::SameText => f.write_str("The two texts are the same."),
            Self::ComparedNotAllRead { path, problem } => {
                write!(f, "Not all of {path:?} is read: {}.", problem.unread())
            }
            Self::DiffCut { next_offset, chars } => {
                write!(f, "The diff has {chars} characters; call again with offset {next_offset} for more.")
            }
            Self::NothingReplacedYet => f.write_str("Nothing was replaced yet; call replace again without dry_run."),
            Self::ChangesCut { shown, total } => write!(f, "Only the first {shown} of {total} changes are shown."),
            Self::LinksLeftBehind { count } => write!(
                f,
                "The links to the old path in {} were not changed; see backlinks, and mend them with replace.",
                counted(*count, "other note")
            ),
            Self::LinksBroken { count } => {
                write!(
                    f,
                    "The move broke {} in the note itself; see broken_links, and mend them with replace.",
                    counted(*count, "link")
                )
            }
            Self::NotRemoved { path, error } => {
                write!(f, "The text was appended, but {path:?} was not removed: {error}")
            }
            Self::CorrectedByPerson { statement } => {
                write!(f, "A person has since corrected this record, and it was left so: {statement}")
            }
            Self::WouldWiden => f.write_str(
                "More agents would get this record. Check with the user, then call revise again with dry_run false.",
            ),
            Self::NothingForgottenYet => {
                f.write_str("Nothing was forgotten yet; call forget again with dry_run false.")
            }
            Self::NothingChangedYet => f.write_str("Nothing was changed yet; call organize again with dry_run false."),
            Self::NotArchived { count } => write!(
                f,
                "Left where they are: {} under a folder's rule, which does not cover the archive.",
                counted(*count, "record")
            ),
            Self::DistilClusters => f.write_str(
                "For each cluster, remember one principle that covers its lessons, \
                 then revise them with archived true.",
            ),
            Self::KeyStale => f.write_str("The key's file could not be checked, so this is its last stored copy."),
            Self::NoSuchTask { id } => write!(f, "There is no task {id:?}; call task with action list."),
            Self::OnlyNewestTasks { shown, total } => {
                write!(f, "Only the newest {shown} of {total} tasks are shown; give a status, or search.")
            }
            Self::SummariesCut { chars } => {
                write!(f, "Summaries are cut to {chars} characters; call task with action window for more.")
            }
            Self::OnlyNewestEntries { parts } => {
                let describe = |ShownPart { what, shown, total }: &ShownPart| format!("{shown} of {total} {what}");
                let parts: Vec<String> = parts.iter().map(describe).collect();
                write!(f, "This shows only {}. Search the task's folder for the rest.", parts.join(", "))
            }
            Self::TextCut => {
                f.write_str("A text that ends in … was cut to fit max_doc_chars. The task's files have all of it.")
            }
            Self::SeveralTasks { id, owner } => {
                let which = owner.as_ref().map_or("shared one".to_owned(), |owner| format!("one private to {owner:?}"));
                write!(
                    f,
                    "Several tasks have the id {id:?}, and this is the {which}. For another, call task with private or owner."
                )
            }
            Self::StartedSharedTask { id, owner } => write!(
                f,
                "Only {owner:?} may add to its private task {id:?}, so this started a shared task of that id, which all may read."
            ),
            Self::OpenTasksCut { shown, total } => {
                write!(f, "Only {shown} of {total} open tasks are shown; call task with action list.")
            }
            Self::ConflictsFound { ids, count } => write!(
                f,
                "This may conflict with {}: {}. If it corrects one, call remember with this statement and that id in \
                 supersedes. If both hold, call revise with agrees_with.",
                counted(*count, "record"),
                id_list(ids)
            ),
            Self::ConflictsNotChecked => {
                f.write_str("The search for conflicts failed, so there may be some; call organize with action checkup.")
            }
            Self::UnresolvedConflict { ids } => write!(
                f,
                "These records seem to conflict, and the newest comes first: {}. Find out which holds, and remember it \
                 with supersedes. If all hold, call revise with agrees_with.",
                id_list(ids)
            ),
            Self::SubjectInOtherScopes { scopes } => {
                write!(f, "This subject also has a record, which was not changed, in the scope {}.", id_list(scopes))
            }
            Self::SupersededInOtherScope { id, scope } => write!(
                f,
                "Record {} had the scope {}, where this one does not apply. If it still holds there, revise it with archived false.",
                word(id),
                word(scope)
            ),
            Self::WasSuperseded { by } => {
                write!(f, "This record had been superseded by {}, and is now current again beside it.", word(by))
            }
            Self::RecordOutdated { path, superseded_by: Some(id), .. } => {
                write!(f, "The record {path:?} is superseded; call recall with id {}.", word(id))
            }
            Self::RecordOutdated { path, .. } => write!(f, "The record {path:?} has expired."),
            Self::OriginRestricted { source, path } => write!(
                f,
                "More may read this record than may read its origin, {path:?} in source \"{source}\". Unless it is \
                 meant for them all, revise it with private true, or forget it."
            ),
            Self::OriginChanged { id, origin, gone } => {
                let change = if *gone { "is gone" } else { "has changed since" };
                write!(f, "Record {} may be out of date: its origin, {origin:?}, {change}.", word(id))
            }
            Self::AsOf { time } => write!(f, "This is what was believed at {time}, and may no longer hold."),
            Self::BeliefNotKept { count } => write!(
                f,
                "Left out: {} that existed then, whose statement of that time is not kept.",
                counted(*count, "record")
            ),
            Self::EarlierNotKept { id, since } => {
                write!(f, "Record {} is older than {since}, and what it said before that is not kept.", word(id))
            }
            Self::ReadAsDays { words, first, last, has_records } => {
                let days = if first == last { first.clone() } else { format!("{first} to {last}") };
                let outcome = if *has_records { "whose records rank higher" } else { "from which there is no record" };
                write!(f, "{words:?} was read as {days}, {outcome}. To filter by time, give after and before.")
            }
            Self::RecordsCut { shown, total } => {
                write!(f, "Only {shown} of {total} records are shown; for all, give list with after and before.")
            }
            Self::MoreRecords => f.write_str("More records pass these filters; for all, give list."),
            Self::MoreEvents => f.write_str("The timeline has more from those days; call timeline with action read."),
            Self::NotAllRecordsRead { read, total } => write!(
                f,
                "Only the {read} most recently changed of {total} records were checked; narrow it by type, scope or tags."
            ),
        }
    }
}

fn id_list(ids: &[String]) -> String {
    ids.iter().map(|id| word(id)).collect::<Vec<_>>().join(", ")
}

/// Names the first `rows` of `count`.
fn row_list(rows: &[usize], count: usize) -> String {
    let numbers: Vec<String> = rows.iter().map(usize::to_string).collect();
    let rest = if count > rows.len() { format!(" and {} more", count - rows.len()) } else { String::new() };
    format!("_row {}{rest}", numbers.join(", "))
}

impl ModelState {
    /// What the model is busy with, as `/health` gives it.
    pub fn activity(&self) -> Option<String> {
        match self {
            Self::Loading => Some("loading".to_owned()),
            Self::Downloading { done_mb, total_mb } => Some(format!("downloading, {done_mb} of {total_mb} MB")),
            Self::Failed { .. } | Self::RejectedQuery => None,
        }
    }
}

/// The end of a sentence that begins "the model".
impl fmt::Display for ModelState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Loading | Self::Downloading { .. } => write!(f, "is {}", self.activity().unwrap_or_default()),
            Self::Failed { cause: Some(cause) } => write!(f, "cannot be used: {cause}"),
            Self::Failed { cause: None } => f.write_str("cannot be used: `ymem-config status` has the cause"),
            Self::RejectedQuery => f.write_str("did not take this query"),
        }
    }
}
