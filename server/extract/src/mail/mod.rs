//! MIME messages: `.eml`, and the web archives that Word saves.

use mail_parser::{Address, Message, MessageParser, MimeHeaders, PartType};
use ymem_model::Problem;

use crate::markdown::Writer;
use crate::{Result, html};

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
        let lines = [("Date", &self.date), ("From", &self.from), ("To", &self.to), ("Cc", &self.cc)];
        let lines = lines.into_iter().filter(|(_, value)| !value.trim().is_empty());
        out.paragraph(
            &lines.map(|(label, value)| format!("{label}: {}\n", crate::markdown::one_line(value))).collect::<String>(),
        );
    }
}

pub(crate) fn read(bytes: &[u8], out: &mut Writer) -> Result<()> {
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    write(&MessageParser::default().parse(bytes).ok_or_else(|| Problem::damaged("it is not a mail message"))?, out);
    Ok(())
}

fn write(message: &Message<'_>, out: &mut Writer) {
    let people = |address: Option<&Address<'_>>| {
        let person = |one: &mail_parser::Addr<'_>| {
            [one.name(), one.address()].into_iter().flatten().collect::<Vec<_>>().join(" ")
        };
        address.into_iter().flat_map(Address::iter).map(person).collect::<Vec<_>>().join(", ")
    };
    let subject = message.subject().unwrap_or_default().to_owned();
    let date = message.date().map(|date| date.to_rfc3339()).unwrap_or_default();
    Envelope { subject, date, from: people(message.from()), to: people(message.to()), cc: people(message.cc()) }
        .write(out);
    for part in message.html_bodies() {
        match &part.body {
            PartType::Html(page) => html::read_body(page, out),
            PartType::Text(text) => out.text(text),
            _ => {}
        }
    }
    for attachment in message.attachments() {
        out.aside("Attachment", attachment.attachment_name().unwrap_or_default());
        attachment.message().inspect(|forwarded| write(forwarded, out));
    }
}
