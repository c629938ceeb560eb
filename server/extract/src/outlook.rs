//! Outlook's `.msg`: a compound file with a stream for each MAPI property.

use std::io::Cursor;

use encoding_rs::UTF_16LE;
use office_oxide::cfb::CfbReader;
use ymem_model::Problem;

use crate::mail::Envelope;
use crate::markdown::Writer;
use crate::{Result, html, rtf};

const SUBJECT: &str = "0037";
const SENDER_NAME: &str = "0C1A";
const SENDER_ADDRESS: &str = "0C1F";
const DISPLAY_CC: &str = "0E03";
const DISPLAY_TO: &str = "0E04";
const BODY: &str = "1000";
const COMPRESSED_RTF: &str = "1009";
const HTML: &str = "1013";
const ATTACHMENT_NAME: &str = "3707";
/// These tags identify entries in the table of fixed-size properties. Each is a property id followed by a type.
const SUBMIT_TIME: u32 = 0x0039_0040;
const DELIVERY_TIME: u32 = 0x0e06_0040;
const INTERNET_CODE_PAGE: u32 = 0x3fde_0003;
const MESSAGE_CODE_PAGE: u32 = 0x3ffd_0003;

struct Properties<'a> {
    file: CfbReader<Cursor<&'a [u8]>>,
    /// The table of fixed-size properties: a 32-byte header, then 16 bytes for each property.
    table: Vec<u8>,
}

impl Properties<'_> {
    fn bytes(&mut self, storage: &str, id: &str, kind: &str) -> Option<Vec<u8>> {
        self.file
            .open_stream_by_path(&format!("{storage}__substg1.0_{id}{kind}"))
            .ok()
            .filter(|bytes| !bytes.is_empty())
    }

    fn text(&mut self, storage: &str, id: &str) -> String {
        let wide =
            self.bytes(storage, id, "001F").map(|bytes| UTF_16LE.decode_without_bom_handling(&bytes).0.into_owned());
        let page = self
            .number(MESSAGE_CODE_PAGE)
            .or_else(|| self.number(INTERNET_CODE_PAGE))
            .and_then(|page| codepage::to_encoding(page as u16));
        let narrow = |bytes: Vec<u8>| {
            let declared = page.and_then(|page| page.decode_without_bom_handling_and_without_replacement(&bytes));
            declared.map(Into::into).or_else(|| ymem_text::decode(bytes.strip_suffix(b"\0").unwrap_or(&bytes)))
        };
        wide.or_else(|| narrow(self.bytes(storage, id, "001E")?)).unwrap_or_default()
    }

    fn number(&self, tag: u32) -> Option<i64> {
        let entry = self.table.get(32..)?.as_chunks::<16>().0.iter().find(|entry| entry[..4] == tag.to_le_bytes())?;
        Some(i64::from_le_bytes(*entry.last_chunk()?))
    }
}

pub(crate) fn read(bytes: &[u8], out: &mut Writer) -> Result<()> {
    const SECONDS_FROM_1601_TO_1970: i64 = 11_644_473_600;
    let mut file = CfbReader::new(Cursor::new(bytes)).map_err(Problem::damaged)?;
    let mut message =
        Properties { table: file.open_stream_by_path("__properties_version1.0").map_err(Problem::damaged)?, file };
    let sent = message.number(SUBMIT_TIME).or_else(|| message.number(DELIVERY_TIME));
    let date = sent.and_then(|ticks| jiff::Timestamp::from_second(ticks / 10_000_000 - SECONDS_FROM_1601_TO_1970).ok());
    let [subject, name, address, to, cc, body] =
        [SUBJECT, SENDER_NAME, SENDER_ADDRESS, DISPLAY_TO, DISPLAY_CC, BODY].map(|id| message.text("", id));
    Envelope {
        subject,
        date: date.map(|date| date.to_string()).unwrap_or_default(),
        from: format!("{name} {address}"),
        to,
        cc,
    }
    .write(out);

    if !body.trim_matches(['\0', ' ', '\r', '\n']).is_empty() {
        out.text(&body);
    } else if let Some(page) = message.bytes("", HTML, "0102") {
        html::read_body(&html::decode(&page)?, out);
    } else if let Some(packed) = message.bytes("", COMPRESSED_RTF, "0102") {
        rtf::read(unpack_rtf(packed)?.as_bytes(), out);
    } else {
        html::read_body(&message.text("", HTML), out);
    }
    let mut attachments: Vec<String> = message
        .file
        .entries()
        .iter()
        .map(|entry| entry.name.clone())
        .filter(|name| name.starts_with("__attach_version1.0_"))
        .collect();
    attachments.sort();
    attachments.dedup();
    for storage in attachments.iter() {
        out.aside("Attachment", &message.text(&format!("{storage}/"), ATTACHMENT_NAME));
    }
    Ok(())
}

/// Decompresses an RTF body. The compressed_rtf crate trusts the text size in the header, and slices or allocates by
/// it, so that size is checked or cleared first.
fn unpack_rtf(mut packed: Vec<u8>) -> Result<String> {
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
    compressed_rtf::decompress_rtf(&packed).map_err(Problem::damaged)
}
