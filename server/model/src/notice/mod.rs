//! What a reply tells its reader beside the result, such as what it has left out.
//!
//! A notice is a code with fields. It is put into English in `english.rs`, and into Chinese in the console's
//! `notices.js`.

mod english;
mod list;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::list::Notices;
use crate::cluster::ClusterFault;
use crate::problem::Problem;
use crate::refusal::{Code, Refusal};
use crate::state::State;

/// Programs branch on `code`, so codes and their fields stay. More will be added.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "code", rename_all = "snake_case")]
pub enum Notice {
    // About a source.
    SourceUnavailable {
        source: String,
        state: State,
        reason: String,
    },
    DataFolderFault {
        source: String,
    },
    StillIndexing {
        source: String,
    },
    /// The source mirrors permissions, and the caller has no account to check them for.
    NoAccount {
        source: String,
    },
    DirectoryAway,
    /// The source is on another server, which gave no answer that could be used.
    SiteMissing {
        source: String,
        reason: String,
    },
    /// The source is on a server that lacks this tool or argument.
    SiteTooOld {
        source: String,
        lacks: String,
    },
    /// The source's text is indexed by a cluster that cannot be searched.
    ClusterMissing {
        source: String,
        fault: ClusterFault,
    },
    /// The source's cluster can be searched, but lacks changes. Without a fault, it is catching up.
    ClusterBehind {
        source: String,
        fault: Option<ClusterFault>,
    },
    TooManyForFacets {
        source: String,
        limit: usize,
    },
    /// A source or a file is missing from the result. The fields are those of the refusal that reading it met.
    LeftOut {
        refusal: Code,
        error: String,
    },

    // About a call.
    UnknownArgument {
        argument: String,
        nearest: String,
    },

    // About a search.
    NoSources,
    NoWords,
    FilteredOut,
    PhraseLoosened {
        phrases: Vec<String>,
    },
    NothingMatched {
        words: Vec<String>,
    },
    FoundInside {
        words: Vec<String>,
    },
    Excluded {
        words: Vec<String>,
    },
    WildcardsIgnored {
        words: Vec<String>,
    },
    DidYouMean {
        typed: String,
        spelling: String,
    },
    MaxCharsReached {
        hits: usize,
    },
    SemanticOff,
    KeywordsOnly {
        model: ModelState,
    },
    PartlyEmbedded {
        source: String,
        percent: u8,
    },
    NotReranked {
        model: ModelState,
    },
    PartlyReranked {
        hits: usize,
    },
    AgeInMinutes {
        minutes: u32,
    },
    NoSuchKind {
        typed: String,
    },
    /// Nothing is at the `path` that was typed, so another was taken.
    PathReadAs {
        typed: String,
        source: Option<String>,
        path: String,
    },
    FacetCut {
        facet: String,
        shown: usize,
        total: usize,
    },
    NoSuchName,
    NameLoosened {
        found: usize,
        words: usize,
    },
    NoCatalog {
        source: String,
    },
    NotSearched {
        unread: usize,
        name_only: usize,
    },
    CountCutShort {
        files: usize,
    },
    TakenLiterally,
    NumberAsDisplayed,
    CellsRounded,

    // About a document.
    PastTheEnd {
        chars: usize,
        line: usize,
    },
    NoText {
        problem: Problem,
    },
    NotAllRead {
        problem: Problem,
    },
    EncodingGuessed {
        encoding: String,
    },
    HoldsFiles {
        count: usize,
        folder: String,
    },
    TotalRows {
        rows: Vec<usize>,
        count: usize,
        left_out: bool,
    },
    HiddenRows {
        rows: Vec<usize>,
        count: usize,
    },
    OtherValues {
        column: String,
        rows: Vec<usize>,
        count: usize,
    },
    MergedOnce {
        column: String,
    },
    StruckLeftOut {
        column: String,
    },
    DatesAsText {
        column: String,
    },
    OtherTables {
        table: usize,
        total: usize,
    },
    TablesJoined {
        tables: usize,
        total: usize,
    },
    RowsCut {
        shown: usize,
        total: usize,
    },
    TablesCut {
        shown: usize,
        total: usize,
    },
    SeveralHeadings {
        count: usize,
        lines: Vec<usize>,
    },
    OutlineCut {
        shown: usize,
        total: usize,
    },
    KeptVersion,
    NoLongerThere,
    HistoryOfTools {
        only_own: bool,
    },
    HistoryCut {
        shown: usize,
        total: usize,
    },
    SameText,
    ComparedNotAllRead {
        path: String,
        problem: Problem,
    },
    DiffCut {
        next_offset: usize,
        chars: usize,
    },
    NothingReplacedYet,
    ChangesCut {
        shown: usize,
        total: usize,
    },
    LinksBroken {
        count: usize,
    },
    LinksLeftBehind {
        count: usize,
    },
    NotRemoved {
        path: String,
        error: String,
    },

    // About memory.
    CorrectedByPerson {
        statement: String,
    },
    WouldWiden,
    NothingForgottenYet,
    NothingChangedYet,
    NotArchived {
        count: usize,
    },
    DistilClusters,
    KeyStale,
    NoSuchTask {
        id: String,
    },
    OnlyNewestTasks {
        shown: usize,
        total: usize,
    },
    SummariesCut {
        chars: usize,
    },
    OnlyNewestEntries {
        parts: Vec<ShownPart>,
    },
    TextCut,
    SeveralTasks {
        id: String,
        /// Whose task was taken. `None` for the shared one.
        owner: Option<String>,
    },
    StartedSharedTask {
        id: String,
        owner: String,
    },
    OpenTasksCut {
        shown: usize,
        total: usize,
    },
    ConflictsFound {
        ids: Vec<String>,
        count: usize,
    },
    ConflictsNotChecked,
    UnresolvedConflict {
        /// Newest first.
        ids: Vec<String>,
    },
    SubjectInOtherScopes {
        scopes: Vec<String>,
    },
    SupersededInOtherScope {
        id: String,
        scope: String,
    },
    WasSuperseded {
        by: String,
    },
    RecordOutdated {
        source: String,
        path: String,
        expired: bool,
        superseded_by: Option<String>,
    },
    OriginRestricted {
        source: String,
        path: String,
    },
    OriginChanged {
        id: String,
        origin: String,
        gone: bool,
    },
    AsOf {
        time: String,
    },
    BeliefNotKept {
        count: usize,
    },
    EarlierNotKept {
        id: String,
        since: String,
    },
    ReadAsDays {
        words: String,
        first: String,
        last: String,
        has_records: bool,
    },
    RecordsCut {
        shown: usize,
        total: usize,
    },
    MoreRecords,
    MoreEvents,
    NotAllRecordsRead {
        read: usize,
        total: usize,
    },

    /// From another version of ymem, which gave no code or one that is not known here.
    Other {
        text: String,
    },
}

/// Why a model gave no answer.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum ModelState {
    Loading,
    Downloading {
        done_mb: u64,
        total_mb: u64,
    },
    /// Only admins are told the cause, since it may name the server's paths.
    Failed {
        cause: Option<String>,
    },
    RejectedQuery,
}

/// How many of a task's entries of one kind are shown.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ShownPart {
    pub what: String,
    pub shown: usize,
    pub total: usize,
}

impl From<&Refusal> for Notice {
    fn from(refusal: &Refusal) -> Self {
        Self::LeftOut { refusal: refusal.code, error: refusal.error.clone() }
    }
}
