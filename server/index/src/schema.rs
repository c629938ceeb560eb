//! The fields of a shard, and how analysed tokens reach them.

use std::sync::LazyLock;

use tantivy::schema::{FAST, Field, INDEXED, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions};
use tantivy::tokenizer::{Token, TokenStream, Tokenizer};

/// Raise this when the fields, their meaning or tantivy's format change. A shard of another format is rebuilt.
pub(crate) const FORMAT: u32 = 4;
/// The format of a shard whose text is indexed by a cluster. Raise it with the other.
pub(crate) const CLUSTERED_FORMAT: u32 = 1004;
pub(crate) const TOKENIZER: &str = "analysed";

/// Prefixes of the exact terms in `Fields::key`.
pub(crate) mod key {
    pub const PATH: &str = "p";
    pub const TAG: &str = "t";
    pub const LABEL: &str = "=";
    /// A name that links can use for the file.
    pub const NAME: &str = "n";
    /// A name that the file links to.
    pub const LINK: &str = "l";
    /// The letters and digits of the file's name, with its extension and without.
    pub const SQUASHED_NAME: &str = "s";
    /// The file's name or title, if that has Chinese characters.
    pub const CHINESE_NAME: &str = "h";
    /// The file's extension, which may be empty.
    pub const EXTENSION: &str = "e";
    /// The hash of the file's bytes, which its copies share.
    pub const CONTENT: &str = "c";
    /// What the other versions and formats of the same document share.
    pub const FAMILY: &str = "f";
}

pub(crate) struct Fields {
    pub schema: Schema,

    // On every passage.
    /// Tokens that have a position.
    pub body: Field,
    /// Bigrams, dictionary words, dates and domain terms, whose positions would only take space.
    pub grams: Field,
    pub heading: Field,
    /// Those tokens of `body` and `grams` that stand in a `[[link]]`, and count for less.
    pub linked: Field,
    /// `body` and `grams` again, on the first passages of a long file.
    pub opening: Field,
    /// Unique to one indexing of one file.
    pub revision: Field,
    pub length: Field,
    pub byte_start: Field,
    pub byte_length: Field,
    pub char_start: Field,
    pub line_start: Field,
    pub trail: Field,
    pub location: Field,
    pub table_header: Field,

    // On a file's first passage.
    /// Title, aliases and tags.
    pub name: Field,
    /// The file's own name, without its extension.
    pub file_name: Field,
    /// The title of a long file, if it has one besides its name.
    pub long_title: Field,
    pub path: Field,
    /// Other front matter, and the note's date.
    pub meta: Field,
    /// Words as they are spelt, for suggestions. Each is on the first passage of the file that has it.
    pub words: Field,
    pub key: Field,
    pub text: Field,
    /// From the low byte up: the number of words in the file's name, its `Coverage`, and the words in `long_title`.
    pub traits: Field,
    pub size: Field,
    pub content: Field,
    /// The words of the file's `ymem_query::fingerprint`.
    pub fingerprint: Field,
    pub mtime: Field,
    pub date: Field,
    /// A hash of the path, which breaks ties the same way in any shard. Its lowest bit marks a sync-conflict copy.
    pub order: Field,
    pub stored_path: Field,
    pub title: Field,
}

pub(crate) static FIELDS: LazyLock<Fields> = LazyLock::new(|| {
    use IndexRecordOption::{Basic, WithFreqs, WithFreqsAndPositions};
    let indexed = |tokenizer, option| {
        let indexing =
            TextFieldIndexing::default().set_tokenizer(tokenizer).set_index_option(option).set_fieldnorms(false);
        TextOptions::default().set_indexing_options(indexing)
    };
    let mut schema = Schema::builder();
    Fields {
        body: schema.add_text_field("body", indexed(TOKENIZER, WithFreqsAndPositions)),
        grams: schema.add_text_field("grams", indexed(TOKENIZER, WithFreqs)),
        heading: schema.add_text_field("heading", indexed(TOKENIZER, WithFreqs)),
        linked: schema.add_text_field("linked", indexed(TOKENIZER, WithFreqs)),
        opening: schema.add_text_field("opening", indexed(TOKENIZER, WithFreqs)),
        revision: schema.add_u64_field("revision", INDEXED | FAST),
        length: schema.add_u64_field("length", FAST),
        byte_start: schema.add_u64_field("byte_start", FAST),
        byte_length: schema.add_u64_field("byte_length", FAST),
        char_start: schema.add_u64_field("char_start", FAST),
        line_start: schema.add_u64_field("line_start", FAST),
        trail: schema.add_text_field("trail", STORED),
        location: schema.add_text_field("location", STORED),
        table_header: schema.add_text_field("table_header", STORED),
        name: schema.add_text_field("name", indexed(TOKENIZER, WithFreqsAndPositions)),
        file_name: schema.add_text_field("file_name", indexed(TOKENIZER, Basic)),
        long_title: schema.add_text_field("long_title", indexed(TOKENIZER, Basic)),
        path: schema.add_text_field("path", indexed(TOKENIZER, WithFreqsAndPositions)),
        meta: schema.add_text_field("meta", indexed(TOKENIZER, WithFreqsAndPositions)),
        words: schema.add_text_field("words", indexed(TOKENIZER, Basic)),
        key: schema.add_text_field("key", indexed("raw", Basic)),
        text: schema.add_u64_field("text", FAST),
        traits: schema.add_u64_field("traits", FAST),
        size: schema.add_u64_field("size", FAST),
        content: schema.add_u64_field("content", FAST),
        fingerprint: schema.add_u64_field("fingerprint", FAST),
        mtime: schema.add_i64_field("mtime", FAST),
        date: schema.add_i64_field("date", FAST),
        order: schema.add_u64_field("order", FAST),
        stored_path: schema.add_text_field("stored_path", STORED),
        title: schema.add_text_field("title", STORED),
        schema: schema.build(),
    }
});

const NEXT_POSITION: u8 = b' ';
const SAME_POSITION: u8 = 1;

/// Tokens written out as text, so that one pass of the analyser can feed several fields.
#[derive(Default)]
pub(crate) struct Tokens {
    pub text: String,
    position: u32,
}

impl Tokens {
    pub fn clear(&mut self) {
        self.text.clear();
        self.position = 0;
    }

    pub fn push(&mut self, term: &str, position: u32) {
        if position > self.position {
            (self.position..position).for_each(|_| self.text.push(NEXT_POSITION.into()));
            self.position = position;
        } else {
            self.text.push(SAME_POSITION.into());
        }
        self.text.push_str(term);
    }

    pub fn position(&self) -> u32 {
        self.position
    }
}

/// The position and the term of each token that has been written out as text.
pub fn read_tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let by_position = text.split(char::from(NEXT_POSITION)).enumerate();
    let tokens = by_position.flat_map(|(at, terms)| terms.split(char::from(SAME_POSITION)).map(move |term| (at, term)));
    tokens.filter(|(_, term)| !term.is_empty())
}

/// Reads [`Tokens`] back for tantivy.
#[derive(Clone, Default)]
pub(crate) struct Analysed(Token);

pub(crate) struct AnalysedStream<'a> {
    rest: &'a str,
    token: &'a mut Token,
}

impl Tokenizer for Analysed {
    type TokenStream<'a> = AnalysedStream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> AnalysedStream<'a> {
        self.0.position = 0;
        AnalysedStream { rest: text, token: &mut self.0 }
    }
}

impl TokenStream for AnalysedStream<'_> {
    #[inline]
    fn advance(&mut self) -> bool {
        let bytes = self.rest.as_bytes();
        let mut start = 0;
        while start < bytes.len() && bytes[start] <= NEXT_POSITION {
            self.token.position += usize::from(bytes[start] == NEXT_POSITION);
            start += 1;
        }
        let end = start + bytes[start..].iter().take_while(|&&byte| byte > NEXT_POSITION).count();
        self.token.text.clear();
        self.token.text.push_str(&self.rest[start..end]);
        self.rest = &self.rest[end..];
        end > start
    }

    fn token(&self) -> &Token {
        self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        self.token
    }
}
