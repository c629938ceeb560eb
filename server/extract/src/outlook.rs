//! Outlook's `.msg`: a compound file with a stream for each MAPI property ([MS-OXMSG]).

use std::io::Cursor;

use encoding_rs::{Encoding, UTF_8, UTF_16LE};
use ymem_markdown::{Result, Writer};
use ymem_model::{Problem, Unread};
use ymem_office::{CompoundFile, Format, html_in_rtf};

use crate::html;
use crate::mail::{self, Envelope, Extent, TakeAttachment, decode_labelled, write_fields};
use crate::options::Options;

const CLASS: &str = "001A";
const SUBJECT: &str = "0037";
const SENDER_NAME: &str = "0C1A";
const SENDER_ADDRESS: &str = "0C1F";
const SENDER_MAIL_ADDRESS: &str = "5D01";
const DISPLAY_CC: &str = "0E03";
const DISPLAY_TO: &str = "0E04";
const BODY: &str = "1000";
const COMPRESSED_RTF: &str = "1009";
const HTML: &str = "1013";
const NAME: &str = "3001";
const ADDRESS: &str = "3003";
const MAIL_ADDRESS: &str = "39FE";
const ATTACHMENT_DATA: &str = "3701";
const ATTACHMENT_SHORT_NAME: &str = "3704";
const ATTACHMENT_NAME: &str = "3707";
/// These tags identify entries in the table of fixed-size properties. Each is a property id followed by a type.
const SUBMIT_TIME: u32 = 0x0039_0040;
const START_TIME: u32 = 0x0060_0040;
const END_TIME: u32 = 0x0061_0040;
const RECIPIENT_KIND: u32 = 0x0c15_0003;
const DELIVERY_TIME: u32 = 0x0e06_0040;
const INTERNET_CODE_PAGE: u32 = 0x3fde_0003;
const LOCALE: u32 = 0x3ff1_0003;
const MESSAGE_CODE_PAGE: u32 = 0x3ffd_0003;
/// The id of a meeting's place, among the properties that each file numbers for itself.
const PLACE: u32 = 0x8208;
/// These are the values of `RECIPIENT_KIND`, in its two low bits.
const KIND_TO: i64 = 1;
const KIND_CC: i64 = 2;
const MAX_FORWARDS: usize = 16;

pub(crate) fn read(bytes: &[u8], options: &Options, out: &mut Writer) -> Result<()> {
    attachments_and_text(bytes, mail::Reader { options, out, take: &mut |_, _| Ok(()) })
}

pub(crate) fn attachments(bytes: &[u8], options: &Options, take: TakeAttachment<'_>) -> Result<()> {
    attachments_and_text(bytes, mail::Reader { options, out: &mut Writer::default(), take })
}

fn attachments_and_text<'a>(bytes: &'a [u8], mail: mail::Reader<'a>) -> Result<()> {
    let file = CompoundFile::new(Cursor::new(bytes)).map_err(Problem::damaged)?;
    Reader { file, mail, code_page: None }.message("", 0)
}

/// Each method takes the `storage` of a message, a recipient or an attachment: nothing, or a path that ends in `/`.
struct Reader<'a> {
    file: CompoundFile<Cursor<&'a [u8]>>,
    mail: mail::Reader<'a>,
    /// The encoding of the message's text that is not UTF-16.
    code_page: Option<&'static Encoding>,
}

impl Reader<'_> {
    fn bytes(&mut self, storage: &str, id: &str, kind: &str) -> Option<Vec<u8>> {
        let path = format!("{storage}__substg1.0_{id}{kind}");
        self.file.open_stream_by_path(&path).ok().filter(|bytes| !bytes.is_empty())
    }

    fn text(&mut self, storage: &str, id: &str) -> String {
        let text = match (self.bytes(storage, id, "001F"), self.bytes(storage, id, "001E")) {
            (Some(wide), _) => UTF_16LE.decode_without_bom_handling(&wide).0.into_owned(),
            (_, Some(narrow)) => {
                let narrow = narrow.strip_suffix(b"\0").unwrap_or(&narrow);
                decode_labelled(narrow, self.code_page, self.mail.options, self.mail.out)
            }
            _ => String::new(),
        };
        text.trim_matches('\0').to_owned()
    }

    /// The first of these properties that has text.
    fn first_text(&mut self, storage: &str, ids: &[&str]) -> String {
        ids.iter().map(|id| self.text(storage, id)).find(|text| !text.trim().is_empty()).unwrap_or_default()
    }

    /// The table has a header, whose size depends on what it describes, and then 16 bytes for each property.
    fn number(&mut self, storage: &str, tag: u32) -> Option<i64> {
        let table = self.file.open_stream_by_path(&format!("{storage}__properties_version1.0")).ok()?;
        let entries = table.as_rchunks::<16>().1;
        Some(i64::from_le_bytes(*entries.iter().rfind(|entry| entry[..4] == tag.to_le_bytes())?.last_chunk()?))
    }

    fn time(&mut self, storage: &str, tag: u32) -> Option<String> {
        let seconds = seconds_since_1970(self.number(storage, tag)?);
        Some(jiff::Timestamp::from_second(seconds).ok()?.to_string())
    }

    fn encoding(&mut self, storage: &str, tag: u32) -> Option<&'static Encoding> {
        codepage::to_encoding(self.number(storage, tag)? as u16)
    }

    /// The storages in `storage` whose names start with `prefix`.
    fn children(&self, storage: &str, prefix: &str) -> Vec<String> {
        let names = self.file.entries().iter().map(|entry| &entry.name).filter(|name| name.starts_with(prefix));
        let mut paths: Vec<String> = names.map(|name| format!("{storage}{name}")).collect();
        paths.sort();
        paths.dedup();
        paths.into_iter().filter(|path| self.file.find_entry_by_path(path).is_some()).map(|path| path + "/").collect()
    }

    fn message(&mut self, storage: &str, depth: usize) -> Result<()> {
        let own_page = self.encoding(storage, MESSAGE_CODE_PAGE);
        let of_locale = self.number(storage, LOCALE).and_then(|locale| code_page_of_locale(locale as u16));
        let on_the_internet = self.encoding(storage, INTERNET_CODE_PAGE).filter(|encoding| *encoding != UTF_8);
        self.code_page = own_page.or(on_the_internet).or(of_locale).or(self.code_page);
        let envelope = Envelope {
            subject: self.text(storage, SUBJECT),
            date: self.time(storage, SUBMIT_TIME).or_else(|| self.time(storage, DELIVERY_TIME)).unwrap_or_default(),
            from: self.person(storage, SENDER_NAME, &[SENDER_MAIL_ADDRESS, SENDER_ADDRESS]),
            to: self.recipients(storage, KIND_TO, DISPLAY_TO),
            cc: self.recipients(storage, KIND_CC, DISPLAY_CC),
        };
        envelope.write(self.mail.out);
        let class = self.text(storage, CLASS);
        if class.starts_with("IPM.Schedule") || class.starts_with("IPM.Appointment") {
            let [starts, ends] = [START_TIME, END_TIME].map(|tag| self.time(storage, tag).unwrap_or_default());
            let place = self.named_id(PLACE).map(|id| self.text(storage, &id)).unwrap_or_default();
            write_fields(&[("Starts", &starts), ("Ends", &ends), ("Place", &place)], self.mail.out);
        }
        let attachments = self.children(storage, "__attach_version1.0_");
        // A signed message is kept whole, as its only attachment.
        let signed = attachments.first().filter(|_| class.contains(".SMIME"));
        match signed.and_then(|attachment| self.bytes(attachment, ATTACHMENT_DATA, "0102")) {
            Some(message) if class.ends_with("MultipartSigned") => {
                return self.mail.bytes(&message, Extent::BodyOnly, 0);
            }
            Some(message) => return self.mail.signed(&message, 0),
            None => self.body(storage)?,
        }
        attachments.iter().try_for_each(|attachment| self.attachment(attachment, depth))
    }

    /// A name and an address. Exchange's own addresses, which start with a slash, are not shown to people.
    fn person(&mut self, storage: &str, name: &str, addresses: &[&str]) -> String {
        let name = self.text(storage, name);
        let address = self.first_text(storage, addresses);
        if address.starts_with('/') || name.contains(&address) { name } else { format!("{name} {address}") }
    }

    fn recipients(&mut self, storage: &str, kind: i64, summary: &str) -> String {
        let mut people = Vec::new();
        for recipient in self.children(storage, "__recip_version1.0_") {
            if self.number(&recipient, RECIPIENT_KIND).is_some_and(|own| own & 3 == kind) {
                people.push(self.person(&recipient, NAME, &[MAIL_ADDRESS, ADDRESS]));
            }
        }
        if people.is_empty() { self.text(storage, summary) } else { people.join(", ") }
    }

    /// The id that this file has given to a named property. The list has 8 bytes for each, counted from 0x8000.
    fn named_id(&mut self, name: u32) -> Option<String> {
        let list = self.bytes("__nameid_version1.0/", "0003", "0102")?;
        let index =
            list.as_chunks::<8>().0.iter().position(|entry| entry[..4] == name.to_le_bytes() && entry[4] & 1 == 0)?;
        Some(format!("{:04X}", 0x8000 + index))
    }

    /// Writes the richest form of the body, since only that has its tables and its struck text.
    fn body(&mut self, storage: &str) -> Result<()> {
        let plain = self.text(storage, BODY);
        let page = match self.bytes(storage, HTML, "0102") {
            Some(page) => {
                let label = self.encoding(storage, INTERNET_CODE_PAGE).or_else(|| html::declared_encoding(&page));
                decode_labelled(&page, label, self.mail.options, self.mail.out)
            }
            None => self.text(storage, HTML),
        };
        let rtf = self.bytes(storage, COMPRESSED_RTF, "0102").map(unpack_rtf);
        let out = &mut *self.mail.out;
        match rtf {
            _ if !page.trim().is_empty() => out.blocks(html::body(&page)),
            Some(Ok(rtf)) => match html_in_rtf(&rtf) {
                Some(page) => out.blocks(html::body(&page)),
                None if !plain.is_empty() && rtf.windows(9).take(100).any(|word| word == b"\\fromtext") => {
                    out.text(&plain)
                }
                None => Format::Rtf.read(&rtf, &|_| Err(Problem::Binary), out)?,
            },
            Some(Err(problem)) if out.is_empty() && plain.trim().is_empty() => return Err(problem),
            Some(Err(problem)) if plain.trim().is_empty() => out.leave_out(Unread::part("its body", problem)),
            _ => out.text(&plain),
        }
        Ok(())
    }

    fn attachment(&mut self, storage: &str, depth: usize) -> Result<()> {
        let name = self.first_text(storage, &[ATTACHMENT_NAME, ATTACHMENT_SHORT_NAME, NAME]);
        self.mail.out.aside("Attachment", &name);
        let inner = format!("{storage}__substg1.0_{ATTACHMENT_DATA}000D/");
        let is_message = self.file.find_entry_by_path(&format!("{inner}__properties_version1.0")).is_some();
        match self.bytes(storage, ATTACHMENT_DATA, "0102") {
            Some(content) => {
                self.mail.out.note_members();
                (self.mail.take)(&name, Ok(&content))?
            }
            None if is_message && depth < MAX_FORWARDS => self.message(&inner, depth + 1)?,
            None => self.mail.out.leave_out_object(),
        }
        Ok(())
    }
}

/// Windows counts time in tenths of a microsecond since 1601.
pub(crate) fn seconds_since_1970(windows_time: i64) -> i64 {
    const SECONDS_FROM_1601_TO_1970: i64 = 11_644_473_600;
    windows_time / 10_000_000 - SECONDS_FROM_1601_TO_1970
}

/// The code page that Windows uses for a locale. The low 10 bits of a locale's id are its language.
fn code_page_of_locale(locale: u16) -> Option<&'static Encoding> {
    codepage::to_encoding(match locale & 0x3ff {
        0x04 if matches!(locale, 0x0804 | 0x1004) => 936,
        0x04 => 950,
        0x11 => 932,
        0x12 => 949,
        0x02 | 0x19 | 0x22 => 1251,
        0x05 | 0x0e | 0x15 => 1250,
        0x06 | 0x07 | 0x09..=0x0c | 0x10 | 0x13 | 0x14 | 0x16 | 0x1d => 1252,
        _ => return None,
    })
}

/// Decompresses an RTF body. The compressed_rtf crate trusts the text size in the header, and slices or allocates by
/// it, so that size is checked or cleared first.
fn unpack_rtf(mut packed: Vec<u8>) -> Result<Vec<u8>> {
    const HEADER_BYTES: usize = 16;
    const NOT_COMPRESSED: &[u8] = b"MELA";
    let cut_short = || Problem::damaged("its body is cut short");
    let (header, body) = packed.split_first_chunk::<HEADER_BYTES>().ok_or_else(cut_short)?;
    // The header has four fields of 4 bytes: the stream's size, the text's size, the kind of packing and a checksum.
    let text_size = u32::from_le_bytes([header[4], header[5], header[6], header[7]]);
    if &header[8..12] != NOT_COMPRESSED {
        // Compressed text has its own end mark, so the size is not needed.
        packed[4..8].fill(0);
    } else if text_size as usize > body.len() {
        return Err(cut_short());
    }
    // The crate gives a character for each byte.
    Ok(compressed_rtf::decompress_rtf(&packed).map_err(Problem::damaged)?.chars().map(|c| c as u8).collect())
}
