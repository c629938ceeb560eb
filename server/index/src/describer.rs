//! Analyses a file into the fields of its passages.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashSet};
use tantivy::TantivyDocument;
use tantivy::schema::{Field, Value};
use ymem_query::{date_term, fingerprint, is_bigram_again};
use ymem_ranking::weights::{OPENING_PASSAGES, SHORT_PASSAGES};
use ymem_text::{
    Analyzer, Chunking, FileName, Initials, Outline, Passage, Syntax, TokenKind, Vocabulary, fold, passages, squash,
};

use crate::IndexSettings;
use crate::schema::{FIELDS, Tokens, key};
use crate::segment::Coverage;
use crate::terms::{FOLDER_EXTENSION, content_term, day_number, family_term, is_spellable, note_name, path_hash};

pub struct File<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub syntax: Syntax,
    /// The caller's own exact terms for the file, to filter and hide by.
    pub labels: &'a dyn Fn(&Outline) -> Vec<String>,
    pub facts: Facts,
    /// The caller's id for `text`, which is returned with each hit.
    pub text_id: u64,
    /// Must differ each time that a file is added to this shard.
    pub revision: u64,
}

/// What is known of a file without its text.
#[derive(Clone, Copy, Default)]
pub struct Facts {
    pub coverage: Coverage,
    pub size: u64,
    pub mtime_ns: i64,
    /// A hash of the file's bytes, or 0 if it is not to be compared with others.
    pub content: u64,
}

/// The tokens of a passage's text. [`crate::read_tokens`] reads each field.
#[derive(Clone, Copy)]
pub struct PassageTokens<'a> {
    pub body: &'a str,
    pub grams: &'a str,
    pub heading: &'a str,
    pub linked: &'a str,
}

/// What a file is found by besides its text.
#[derive(Default)]
pub struct FileTokens {
    /// The tokens of its title, its path and its front matter.
    pub names: String,
    /// Its own date, in days since 1970.
    pub day: Option<i64>,
}

pub struct Describer {
    chunking: Chunking,
    strip_wikilinks: bool,
    vocabulary: Vocabulary,
    analyzer: Analyzer,
    body: Tokens,
    grams: Tokens,
    linked: Tokens,
    words: Tokens,
    /// Hashes of the words that this file has put in `words` so far.
    spelt: FxHashSet<u64>,
}

/// The headings above a passage. Those that follow under the same heading reuse them.
#[derive(Default)]
struct Headings {
    /// The innermost, as an index into the outline's headings.
    innermost: Option<usize>,
    /// The tokens of those below the title.
    tokens: String,
    /// All of them, as a hit shows them.
    trail: String,
}

impl Describer {
    pub fn new(index_settings: &IndexSettings) -> Self {
        // A kill while a file is described is blamed on that file, so the first must not pay for this.
        FileName::prepare();
        Self {
            chunking: Chunking { size: index_settings.chunk_size, overlap: index_settings.chunk_overlap },
            strip_wikilinks: index_settings.strip_wikilinks,
            vocabulary: Vocabulary::new(&index_settings.domain_terms),
            analyzer: Analyzer::default(),
            body: Tokens::default(),
            grams: Tokens::default(),
            linked: Tokens::default(),
            words: Tokens::default(),
            spelt: FxHashSet::default(),
        }
    }

    /// Gives `each` the tokens of every passage in turn, for an index that is not a shard.
    pub fn tokens_of<E>(
        &mut self,
        file: &File<'_>,
        mut each: impl FnMut(PassageTokens<'_>) -> Result<(), E>,
    ) -> Result<FileTokens, E> {
        let mut of_file = None;
        self.describe(file, |document, tokens| {
            of_file.get_or_insert_with(|| {
                let names = [FIELDS.name, FIELDS.path, FIELDS.meta].map(|field| document.get_first(field)?.as_str());
                let day = document.get_first(FIELDS.date).and_then(|day| day.as_i64());
                FileTokens { names: names.into_iter().flatten().collect(), day }
            });
            each(tokens)
        })?;
        Ok(of_file.unwrap_or_default())
    }

    /// Gives `each` every passage in turn: a document with all its other fields, and the tokens of its text.
    pub(crate) fn describe<E>(
        &mut self,
        file: &File<'_>,
        mut each: impl FnMut(TantivyDocument, PassageTokens<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let fields = &*FIELDS;
        let outline = Outline::parse(file.text, file.syntax);
        let unscored = outline.unscored(file.text);
        let has_lesser_links = self.strip_wikilinks && file.syntax == Syntax::Markdown;
        let links = if has_lesser_links { &outline.wikilinks[..] } else { &[] };
        let mut locate = outline.locator(file.text);
        self.spelt.clear();
        let mut headings = Headings::default();
        let passages = passages(file.text, &outline, self.chunking);
        let is_long = passages.len() > SHORT_PASSAGES;
        for (index, passage) in passages.iter().enumerate() {
            let mut document = TantivyDocument::with_capacity(passage.bytes.len() * 4);
            self.words.clear();
            if index == 0 {
                self.describe_file(file, &outline, is_long, &mut document);
                fingerprint(file.text).into_iter().for_each(|word| document.add_u64(fields.fingerprint, word));
            }
            if headings.innermost != passage.heading {
                headings = self.headings(&outline, passage.heading);
            }
            let mut heading = Cow::from(&headings.tokens);
            document.add_text(fields.trail, &headings.trail);
            locate(&passage.bytes).inspect(|location| document.add_text(fields.location, location));
            if let Some(header) = outline.table_header(file.text, passage.bytes.start) {
                heading.to_mut().push_str(&self.context_field(&[header]).text);
                document.add_text(fields.table_header, header);
            }
            document.add_u64(fields.revision, file.revision);
            let text = without(file.text, &passage.bytes, &unscored);
            self.describe_passage(&text, passage, links, &mut document);
            if is_long && index < OPENING_PASSAGES {
                document.add_text(fields.opening, &self.body.text);
                document.add_text(fields.opening, &self.grams.text);
            }
            let Self { body, grams, linked, .. } = self;
            each(
                document,
                PassageTokens { body: &body.text, grams: &grams.text, heading: &heading, linked: &linked.text },
            )?;
        }
        Ok(())
    }

    fn headings(&mut self, outline: &Outline, innermost: Option<usize>) -> Headings {
        let trail = outline.trail(innermost);
        // The title already counts for the whole file.
        let below_title = outline.title.as_deref().and_then(|title| trail.strip_prefix(&[title])).unwrap_or(&trail);
        Headings { innermost, tokens: self.context_field(below_title).text, trail: trail.join(" > ") }
    }

    /// `links` are the byte ranges of the file whose words count for less.
    fn describe_passage(
        &mut self,
        text: &str,
        passage: &Passage,
        links: &[Range<usize>],
        document: &mut TantivyDocument,
    ) {
        let fields = &*FIELDS;
        self.body.clear();
        self.grams.clear();
        self.linked.clear();
        self.analyzer.analyze(text, &self.vocabulary, &mut |token| {
            if token.kind.has_position() {
                self.body.push(token.term, token.position);
                note_spelling(&token, &mut self.spelt, &mut self.words);
            } else if is_bigram_again(token.kind, token.surface) {
                return;
            } else {
                self.grams.push(token.term, 0);
            }
            let at = passage.bytes.start + token.span.start;
            if links.get(links.partition_point(|link| link.end <= at)).is_some_and(|link| link.contains(&at)) {
                self.linked.push(token.term, 0);
            }
        });
        document.add_text(fields.words, &self.words.text);
        document.add_u64(fields.length, self.body.position().into());
        document.add_u64(fields.byte_start, passage.bytes.start as u64);
        document.add_u64(fields.byte_length, passage.bytes.len() as u64);
        document.add_u64(fields.char_start, passage.char_start as u64);
        document.add_u64(fields.line_start, passage.line_start as u64);
    }

    fn describe_file(&mut self, file: &File<'_>, outline: &Outline, is_long: bool, document: &mut TantivyDocument) {
        let fields = &*FIELDS;
        let Facts { coverage, size, mtime_ns, content } = file.facts;
        let name = FileName::of(file.path);
        let tags: BTreeSet<String> = outline.tags.iter().map(|tag| fold(tag)).collect();
        // A folder is not searched for, since the paths of its files match.
        let name_words = if coverage == Coverage::Folder { 0 } else { self.add_names(file, outline, &tags, document) };
        let long_title = outline.title.as_deref().filter(|title| is_long && *title != name.stem);
        let title_words = long_title.map_or(0, |title| self.add_name(fields.long_title, title, document));
        for term in keys(file, outline, &tags) {
            document.add_text(fields.key, term);
        }
        let order = path_hash(file.path) | u32::from(name.is_conflict_copy());
        document.add_u64(fields.order, order.into());
        document.add_u64(fields.traits, u32::from_le_bytes([name_words, coverage as u8, title_words, 0]).into());
        document.add_u64(fields.size, size);
        document.add_u64(fields.content, content);
        document.add_u64(fields.text, file.text_id);
        document.add_i64(fields.mtime, mtime_ns);
        outline.date(file.path).inspect(|&date| document.add_i64(fields.date, day_number(date)));
        document.add_text(fields.stored_path, file.path);
        document.add_text(fields.title, outline.title.as_deref().unwrap_or(name.stem));
    }

    /// Adds the fields by which the whole file is found. Returns the number of words in its name.
    fn add_names(
        &mut self,
        file: &File<'_>,
        outline: &Outline,
        tags: &BTreeSet<String>,
        document: &mut TantivyDocument,
    ) -> u8 {
        let fields = &*FIELDS;
        let stem = FileName::of(file.path).stem;
        // ymem names its own records after their first words, so indexing the name would count those words twice.
        let (path, own_name) = if file.syntax == Syntax::Record { ("", "") } else { (file.path, stem) };
        let title = outline.title.as_deref().or((!outline.fields.contains_key("ymem")).then_some(stem));
        let names: Vec<&str> =
            title.into_iter().chain(outline.aliases.iter().chain(tags).map(String::as_str)).collect();
        document.add_text(fields.name, self.short_field(&names).text);
        document.add_text(fields.path, self.short_field(&[path]).text);
        let mut meta = self.short_field(&outline.properties);
        if let Some(date) = outline.date(file.path) {
            for year in [Some(date.year()), None] {
                meta.push(&date_term(year, date.month(), Some(date.day())), 0);
                meta.push(&date_term(year, date.month(), None), 0);
            }
        }
        document.add_text(fields.meta, meta.text);
        self.add_name(fields.file_name, own_name, document)
    }

    /// Returns the number of words in `name`.
    fn add_name(&mut self, field: Field, name: &str, document: &mut TantivyDocument) -> u8 {
        let tokens = self.short_field(&[name]);
        let words = tokens.position().saturating_sub(1);
        document.add_text(field, tokens.text);
        words.try_into().unwrap_or(u8::MAX)
    }

    /// All kinds of token in one field, with a gap between values so that no phrase spans two.
    fn short_field(&mut self, values: &[impl AsRef<str>]) -> Tokens {
        self.tokens(values, true)
    }

    /// As `short_field`, without single Han characters. It is for headings, which are repeated on every passage under
    /// them and are in the body too.
    fn context_field(&mut self, values: &[&str]) -> Tokens {
        self.tokens(values, false)
    }

    fn tokens(&mut self, values: &[impl AsRef<str>], with_chars: bool) -> Tokens {
        let mut tokens = Tokens::default();
        for value in values {
            let base = tokens.position() + 1;
            self.analyzer.analyze(value.as_ref(), &self.vocabulary, &mut |token| {
                if !is_bigram_again(token.kind, token.surface) && (with_chars || token.kind != TokenKind::Char) {
                    tokens.push(token.term, base + token.position);
                }
                note_spelling(&token, &mut self.spelt, &mut self.words);
            });
        }
        tokens
    }
}

/// The exact terms of a file. `tags` are folded.
fn keys(file: &File<'_>, outline: &Outline, tags: &BTreeSet<String>) -> BTreeSet<String> {
    let mut keys = BTreeSet::new();
    let mut add = |prefix: &str, text: &str| keys.insert([prefix, text].concat());
    add(key::PATH, file.path);
    for label in (file.labels)(outline) {
        add(key::LABEL, &label);
    }
    let name = FileName::of(file.path);
    if file.facts.coverage == Coverage::Folder {
        add(key::EXTENSION, FOLDER_EXTENSION);
        return keys;
    }
    add(key::EXTENSION, &name.extension.to_lowercase());
    if file.facts.coverage != Coverage::NameOnly {
        add(key::NAME, &note_name(file.path));
    }
    if file.facts.content != 0 {
        add(key::CONTENT, &content_term(file.facts.content));
    }
    if file.syntax != Syntax::Record {
        let stem = squash(name.stem);
        for squashed in [[&*stem, &squash(name.extension)].concat(), stem].iter().filter(|own| !own.is_empty()) {
            add(key::SQUASHED_NAME, squashed);
        }
        for chinese in
            [name.stem].into_iter().chain(outline.title.as_deref()).filter(|own| Initials::of_name(own).is_some())
        {
            add(key::CHINESE_NAME, &squash(chinese));
        }
        add(key::FAMILY, &family_term(&name.family()));
    }
    for alias in &outline.aliases {
        add(key::NAME, &note_name(alias));
    }
    for link in &outline.links {
        add(key::LINK, &note_name(&link.target));
    }
    for tag in tags {
        // `ops` also finds `ops/network`.
        for end in tag.match_indices('/').map(|(at, _)| at).chain([tag.len()]) {
            add(key::TAG, &tag[..end]);
        }
    }
    keys
}

fn note_spelling(token: &ymem_text::Token<'_>, spelt: &mut FxHashSet<u64>, words: &mut Tokens) {
    if token.kind == TokenKind::Word
        && is_spellable(token.surface)
        && spelt.insert(FxBuildHasher.hash_one(token.surface))
    {
        words.push(token.surface, 0);
    }
}

/// A range of `text`, with spaces in place of the ranges in `holes`, which are in order.
fn without<'a>(text: &'a str, range: &Range<usize>, holes: &[Range<usize>]) -> Cow<'a, str> {
    let first = holes.partition_point(|hole| hole.end <= range.start);
    let mut kept = String::new();
    let mut from = range.start;
    for hole in holes[first..].iter().take_while(|hole| hole.start < range.end) {
        let hole = hole.start.max(from)..hole.end.clamp(from, range.end);
        kept.push_str(&text[from..hole.start]);
        kept.extend(std::iter::repeat_n(' ', hole.len()));
        from = hole.end;
    }
    if kept.is_empty() { text[range.clone()].into() } else { (kept + &text[from..range.end]).into() }
}
