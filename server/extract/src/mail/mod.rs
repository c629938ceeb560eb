//! MIME messages: `.eml`, and the web archives that Word and browsers save.

mod calendar;
mod signed;
mod text;

use std::borrow::Cow;

use mail_parser::{Address, Message, MessageParser, MessagePart, MimeHeaders, PartType};
use ymem_markdown::{Result, Writer, one_line};
use ymem_model::{Problem, Unread};

pub(crate) use self::text::decode_labelled;
use crate::html;
use crate::options::Options;

/// Messages may be forwarded, signed and divided into parts up to this depth.
const MAX_DEPTH: usize = 32;

/// Takes the name and the bytes of an attachment.
pub(crate) type TakeAttachment<'a> = &'a mut dyn FnMut(&str, Result<&[u8]>) -> Result<()>;

/// The header lines that start the text of every message.
/// The `Date:` line comes first so that it is taken as the document's date.
#[derive(Default)]
pub(crate) struct Envelope {
    pub subject: String,
    pub date: String,
    pub from: String,
    pub to: String,
    pub cc: String,
}

impl Envelope {
    pub fn write(&self, out: &mut Writer) {
        out.heading(1, &self.subject);
        write_fields(&[("Date", &self.date), ("From", &self.from), ("To", &self.to), ("Cc", &self.cc)], out);
    }
}

/// Writes a line for each field that has a value.
pub(crate) fn write_fields(fields: &[(&str, &str)], out: &mut Writer) {
    let fields = fields.iter().filter(|(_, value)| !value.trim().is_empty());
    out.paragraph(&fields.map(|(label, value)| format!("{label}: {}\n", one_line(value))).collect::<String>());
}

/// The name of a file for a message that has none.
pub(crate) fn file_name(subject: &str) -> String {
    format!("{}.eml", file_stem(subject))
}

/// A subject, or the name of a folder of mail, as one part of a path.
pub(crate) fn file_stem(subject: &str) -> String {
    let stem: String = one_line(subject).replace(['/', '\\'], " ").chars().take(80).collect();
    Some(stem.trim_start_matches(['.', ' '])).filter(|stem| !stem.is_empty()).unwrap_or("message").to_owned()
}

pub(crate) fn read(bytes: &[u8], options: &Options, out: &mut Writer) -> Result<()> {
    Reader { options, out, take: &mut |_, _| Ok(()) }.bytes(bytes, Extent::Whole, 0)
}

pub(crate) fn attachments(bytes: &[u8], options: &Options, take: TakeAttachment<'_>) -> Result<()> {
    Reader { options, out: &mut Writer::default(), take }.bytes(bytes, Extent::Whole, 0)
}

/// How much of a message is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    Whole,
    /// The message is what another has signed, and the envelope of that one is written already.
    BodyOnly,
}

pub(crate) struct Reader<'a> {
    pub options: &'a Options,
    pub out: &'a mut Writer,
    pub take: TakeAttachment<'a>,
}

impl Reader<'_> {
    pub fn bytes(&mut self, bytes: &[u8], extent: Extent, depth: usize) -> Result<()> {
        // Some programs save a message as UTF-16.
        let is_utf16 = bytes.starts_with(b"\xff\xfe")
            || bytes.starts_with(b"\xfe\xff")
            || bytes.iter().take(2).any(|byte| *byte == 0);
        let mut bytes = match ymem_text::decode(bytes).filter(|_| is_utf16) {
            Some(text) => Cow::Owned(text.into_bytes()),
            None => Cow::Borrowed(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).trim_ascii_start()),
        };
        let missing = missing_boundaries(&parse(&bytes)?);
        if !missing.is_empty() {
            bytes.to_mut().extend(missing.bytes());
        }
        self.message(&parse(&bytes)?, extent, depth)
    }

    fn message(&mut self, message: &Message<'_>, extent: Extent, depth: usize) -> Result<()> {
        if extent == Extent::Whole {
            let headers = text::decoded_headers(message, message.root_part(), self.options);
            let reparsed = headers.as_ref().and_then(|headers| MessageParser::default().parse_headers(headers));
            envelope(reparsed.as_ref().unwrap_or(message)).write(self.out);
        }
        self.part(message, message.root_part(), depth + 1)
    }

    fn part(&mut self, message: &Message<'_>, part: &MessagePart<'_>, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH {
            self.out.leave_out(Unread::part("a part", Problem::NestedTooDeep { levels: MAX_DEPTH }));
            return Ok(());
        }
        let subtype = subtype(part);
        if let PartType::Multipart(ids) = &part.body {
            return self.multipart(message, &subtype, ids.iter().filter_map(|id| message.part(*id)).collect(), depth);
        }
        let headers = text::decoded_headers(message, part, self.options);
        let reparsed = headers.as_ref().and_then(|headers| MessageParser::default().parse_headers(headers));
        let name = reparsed.as_ref().map_or(part.attachment_name(), |own| own.attachment_name());
        let is_attached = name.is_some() || part.content_disposition().is_some_and(|own| own.is_attachment());
        let content = text::content(message, part);
        match (&part.body, subtype.as_str()) {
            (PartType::Message(forwarded), _) => {
                self.out.aside("Attachment", name.unwrap_or_default());
                self.message(forwarded, Extent::Whole, depth)?;
            }
            (_, "pkcs7-mime" | "x-pkcs7-mime") => self.signed(&content, depth)?,
            (_, "pkcs7-signature" | "x-pkcs7-signature" | "pgp-signature") => {}
            (_, "calendar" | "ics") => calendar::write(&text::decode(&content, part, self.options, self.out), self.out),
            (_, "ms-tnef") => self.out.leave_out(Unread::part("winmail.dat", "only Outlook reads its format")),
            // A saved web page has its style sheets and scripts as parts.
            (_, "css" | "javascript" | "xml") if !is_attached => {}
            (PartType::Html(_), _) if !is_attached => {
                let page = text::decode(&content, part, self.options, self.out);
                self.out.blocks(html::body(&page));
            }
            (PartType::Text(_), _) if !is_attached => {
                let body = text::decode(&content, part, self.options, self.out);
                self.out.text(&text::unflowed(body, part));
            }
            _ => {
                if let Some(name) = name.map(str::to_owned).or_else(|| name_for_unnamed(part)) {
                    self.attachment(&name, &content)?;
                }
            }
        }
        Ok(())
    }

    fn multipart(
        &mut self,
        message: &Message<'_>,
        kind: &str,
        mut parts: Vec<&MessagePart<'_>>,
        depth: usize,
    ) -> Result<()> {
        if kind == "encrypted" {
            self.out.leave_out(Unread::part("its body", Problem::Encrypted));
            return Ok(());
        }
        if kind == "alternative" {
            // The forms of the body come in order of preference, and an invitation comes beside them.
            let is_body = |part: &&MessagePart<'_>| {
                part.is_multipart() || matches!(subtype(part).as_str(), "html" | "plain" | "")
            };
            let has_content = |part: &&MessagePart<'_>| part.is_multipart() || !part.contents().trim_ascii().is_empty();
            let forms = || parts.iter().copied().filter(is_body).filter(has_content);
            let best = forms().rfind(|part| !matches!(part.body, PartType::Text(_))).or_else(|| forms().next_back());
            parts.retain(|part| subtype(part) == "calendar" || best.is_none_or(|best| std::ptr::eq(*part, best)));
        }
        parts.into_iter().try_for_each(|part| self.part(message, part, depth + 1))
    }

    /// Reads the message inside an S/MIME signature.
    pub fn signed(&mut self, bytes: &[u8], depth: usize) -> Result<()> {
        let Some(inner) = signed::content(bytes) else {
            self.out.leave_out(Unread::part("its body", Problem::Encrypted));
            return Ok(());
        };
        self.bytes(&inner, Extent::BodyOnly, depth + 1)
    }

    fn attachment(&mut self, name: &str, content: &[u8]) -> Result<()> {
        self.out.aside("Attachment", name);
        self.out.note_members();
        (self.take)(name, Ok(content))
    }
}

/// `None` for a part that is not attached, such as a picture that a page finds by its id.
fn name_for_unnamed(part: &MessagePart<'_>) -> Option<String> {
    let subtype = subtype(part);
    let extension = match subtype.as_str() {
        "pdf" | "html" | "csv" | "zip" | "rtf" => &subtype,
        "plain" => "txt",
        "msword" => "doc",
        "vnd.ms-excel" => "xls",
        "vnd.ms-powerpoint" => "ppt",
        "vnd.openxmlformats-officedocument.wordprocessingml.document" => "docx",
        "vnd.openxmlformats-officedocument.spreadsheetml.sheet" => "xlsx",
        "vnd.openxmlformats-officedocument.presentationml.presentation" => "pptx",
        _ if part.content_disposition().is_some_and(|own| own.is_attachment()) => "bin",
        _ => return None,
    };
    Some(format!("attachment.{extension}"))
}

fn parse(bytes: &[u8]) -> Result<Message<'_>> {
    let message = MessageParser::default().parse(bytes).filter(|message| !message.parts.is_empty());
    message.ok_or_else(|| Problem::damaged("it is not a mail message"))
}

fn subtype(part: &MessagePart<'_>) -> String {
    part.content_type().and_then(|kind| kind.subtype()).unwrap_or_default().to_ascii_lowercase()
}

/// The closing boundaries that a message lacks, innermost first. Without them its last part is lost.
fn missing_boundaries(message: &Message<'_>) -> String {
    let raw = String::from_utf8_lossy(message.raw_message());
    let boundaries = message.parts.iter().rev().filter_map(|part| part.content_type()?.attribute("boundary"));
    let closing = boundaries.take(MAX_DEPTH).map(|boundary| format!("--{boundary}--"));
    closing.filter(|closing| !raw.contains(closing)).map(|closing| format!("\r\n{closing}\r\n")).collect()
}

fn envelope(message: &Message<'_>) -> Envelope {
    let people = |address: Option<&Address<'_>>| {
        let person = |one: &mail_parser::Addr<'_>| {
            [one.name(), one.address()].into_iter().flatten().collect::<Vec<_>>().join(" ")
        };
        address.into_iter().flat_map(Address::iter).map(person).collect::<Vec<_>>().join(", ")
    };
    Envelope {
        subject: message.subject().unwrap_or_default().to_owned(),
        date: message.date().map(|date| date.to_rfc3339()).unwrap_or_default(),
        from: people(message.from()),
        to: people(message.to()),
        cc: people(message.cc()),
    }
}
