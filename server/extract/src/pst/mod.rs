//! Outlook's mail stores ([MS-PST]). Each message becomes a member in the `.msg` format, as if Outlook had saved it.

mod free_counts;

use std::collections::HashSet;
use std::io::{self, Cursor, Write};
use std::rc::Rc;
use std::time::SystemTime;

use outlook_pst::ltp::prop_context::PropertyValue;
use outlook_pst::ltp::table_context::TableContext;
use outlook_pst::messaging::attachment::{AnsiAttachment, Attachment, UnicodeAttachment};
use outlook_pst::messaging::message::{AnsiMessage, Message, UnicodeMessage};
use outlook_pst::messaging::store::{AnsiStore, EntryId, Store, UnicodeStore};
use outlook_pst::ndb::node_id::NodeId;
use outlook_pst::{AnsiPstFile, UnicodePstFile};
use ymem_markdown::Result;
use ymem_model::Problem;

use crate::archives::{Member, Visit};
use crate::mail::file_stem;
use crate::outlook::seconds_since_1970;

pub(crate) const SIGNATURE: &[u8] = b"!BDN";
/// The byte of the header that holds the format's version. Outlook 2003 and later write 23 or more.
const VERSION_AT: usize = 10;
const FIRST_UNICODE_VERSION: u8 = 23;

const SUBJECT: u16 = 0x0037;
const SUBMIT_TIME: u16 = 0x0039;
const DELIVERY_TIME: u16 = 0x0e06;
const DISPLAY_NAME: u16 = 0x3001;
const ATTACHMENT_METHOD: u16 = 0x3705;
const ATTACHED_MESSAGE: i32 = 5;
/// Each file numbers the properties from this id on for itself.
const FIRST_NAMED_PROPERTY: u16 = 0x8000;

type Properties = Vec<(u16, PropertyValue)>;

struct StoredMessage {
    properties: Properties,
    recipients: Vec<Properties>,
    attachments: Vec<Properties>,
}

pub(crate) fn walk(bytes: &[u8], visit: Visit<'_>) -> Result<()> {
    let mut file = Box::new(Cursor::new(bytes.to_vec()));
    if bytes.get(VERSION_AT).is_some_and(|&version| version >= FIRST_UNICODE_VERSION) {
        free_counts::fill_in(file.get_mut());
        let store = UnicodePstFile::read_from(file).map(Rc::new).and_then(UnicodeStore::read);
        let store = store.map_err(Problem::damaged)?;
        let read = |id: &EntryId| {
            let message = UnicodeMessage::read(store.clone(), id, None)?;
            Ok(StoredMessage::read(&*message, |node| Ok(UnicodeAttachment::read(message.clone(), node, None)?)))
        };
        walk_folders(&*store, &read, visit)
    } else {
        let store = AnsiPstFile::read_from(file).map(Rc::new).and_then(AnsiStore::read);
        let store = store.map_err(Problem::damaged)?;
        let read = |id: &EntryId| {
            let message = AnsiMessage::read(store.clone(), id, None)?;
            Ok(StoredMessage::read(&*message, |node| Ok(AnsiAttachment::read(message.clone(), node, None)?)))
        };
        walk_folders(&*store, &read, visit)
    }
}

/// A message that cannot be read is a member too, so that it is listed with its reason.
fn walk_folders(
    store: &dyn Store,
    read_message: &dyn Fn(&EntryId) -> io::Result<StoredMessage>,
    visit: Visit<'_>,
) -> Result<()> {
    let entry_id = |node: NodeId| store.properties().make_entry_id(node).map_err(Problem::damaged);
    let top = store.properties().ipm_sub_tree_entry_id().map_err(Problem::damaged)?;
    let mut folders = vec![(top.node_id(), String::new())];
    // In a damaged file, a folder may list one of those above it.
    let mut seen = HashSet::new();
    while let Some((node, path)) = folders.pop() {
        if !seen.insert(u32::from(node)) {
            continue;
        }
        let folder = store.open_folder(&entry_id(node)?).map_err(Problem::damaged)?;
        for (child, row) in rows(folder.hierarchy_table()) {
            folders.push((child, format!("{path}{}/", file_stem(&text(&row, DISPLAY_NAME)))));
        }
        for (node, row) in rows(folder.contents_table()) {
            let message = read_message(&entry_id(node)?);
            let properties = message.as_ref().map_or(&row, |message| &message.properties);
            let modified = time(properties, SUBMIT_TIME).or(time(properties, DELIVERY_TIME));
            let sent = modified.and_then(|seconds| jiff::Timestamp::from_second(seconds).ok());
            let day = sent.map(|sent| sent.strftime("%F ").to_string()).unwrap_or_default();
            let name = format!("{path}{}.msg", file_stem(&(day + &text(properties, SUBJECT))));
            let content = message.and_then(|message| message.to_msg()).map_err(Problem::damaged);
            let size = content.as_ref().map_or(0, |content| content.len() as u64);
            visit(Member { name, size, modified }, &mut |_| content.clone())?;
        }
    }
    Ok(())
}

/// Each row of a table: the node that it stands for, and the values that can be read.
fn rows(table: Option<&Rc<dyn TableContext>>) -> Vec<(NodeId, Properties)> {
    let Some(table) = table else { return Vec::new() };
    let context = table.context();
    let mut rows = Vec::new();
    for row in table.rows_matrix() {
        let cells = context.columns().iter().zip(row.columns(context).unwrap_or_default());
        let values = cells.filter_map(|(column, cell)| {
            let value = table.read_column(&cell?, column.prop_type()).ok()?;
            Some((column.prop_id(), value))
        });
        rows.push((NodeId::from(u32::from(row.id())), values.collect()));
    }
    rows
}

fn find(properties: &Properties, id: u16) -> Option<&PropertyValue> {
    properties.iter().find(|(own, _)| *own == id).map(|(_, value)| value)
}

fn text(properties: &Properties, id: u16) -> String {
    match find(properties, id) {
        Some(PropertyValue::Unicode(text)) => String::from_utf16_lossy(without_mark(id, text.buffer())),
        Some(PropertyValue::String8(text)) => ymem_text::decode(without_mark(id, text.buffer())).unwrap_or_default(),
        _ => String::new(),
    }
}

fn time(properties: &Properties, id: u16) -> Option<i64> {
    match find(properties, id)? {
        PropertyValue::Time(time) => Some(seconds_since_1970(*time)),
        _ => None,
    }
}

/// A stored subject may start with the character 1, and another that gives the length of its `RE: `.
fn without_mark<T: Copy + Into<u16>>(id: u16, text: &[T]) -> &[T] {
    match text {
        [mark, _, subject @ ..] if id == SUBJECT && (*mark).into() == 1 => subject,
        _ => text,
    }
}

impl StoredMessage {
    fn read(message: &dyn Message, read_attachment: impl Fn(NodeId) -> io::Result<Rc<dyn Attachment>>) -> Self {
        let copy = |(id, value): (&u16, &PropertyValue)| (*id, value.clone());
        let attachment = |(node, row): (NodeId, Properties)| {
            // outlook-pst takes its lock twice for an attached message, and would wait for ever. With only its row, the
            // attachment is named and counted as not read.
            let is_message = matches!(find(&row, ATTACHMENT_METHOD), Some(PropertyValue::Integer32(ATTACHED_MESSAGE)));
            let whole = if is_message { None } else { read_attachment(node).ok() };
            whole.map_or(row, |whole| whole.properties().iter().map(copy).collect())
        };
        Self {
            properties: message.properties().iter().map(copy).collect(),
            recipients: rows(message.recipient_table()).into_iter().map(|(_, row)| row).collect(),
            attachments: rows(message.attachment_table()).into_iter().map(attachment).collect(),
        }
    }

    /// The same message always gives the same bytes, so it is not parsed again when others change.
    fn to_msg(&self) -> io::Result<Vec<u8>> {
        let mut file = cfb::CompoundFile::create_with_version(cfb::Version::V3, Cursor::new(Vec::new()))?;
        write_properties(&mut file, "", &self.properties)?;
        for (kind, parts) in [("recip", &self.recipients), ("attach", &self.attachments)] {
            for (index, properties) in parts.iter().enumerate() {
                let storage = format!("/__{kind}_version1.0_#{index:08X}");
                file.create_storage(&storage)?;
                write_properties(&mut file, &storage, properties)?;
                file.set_created_time(&storage, SystemTime::UNIX_EPOCH)?;
                file.set_modified_time(&storage, SystemTime::UNIX_EPOCH)?;
            }
        }
        file.flush()?;
        Ok(file.into_inner().into_inner())
    }
}

/// A text or bytes get a stream of their own, and numbers go in one table ([MS-OXMSG]).
fn write_properties(
    file: &mut cfb::CompoundFile<Cursor<Vec<u8>>>,
    storage: &str,
    properties: &Properties,
) -> io::Result<()> {
    let header_bytes = if storage.is_empty() { 32 } else { 8 };
    let mut table = vec![0; header_bytes];
    let mut add_number = |id: u16, kind: u16, number: i64| {
        table.extend([&kind.to_le_bytes()[..], &id.to_le_bytes(), &[0; 4], &number.to_le_bytes()].concat());
    };
    for (id, value) in properties.iter().filter(|(id, _)| *id < FIRST_NAMED_PROPERTY) {
        let mut add_stream = |kind: u16, bytes: &[u8]| {
            let mut stream = file.create_stream(format!("{storage}/__substg1.0_{id:04X}{kind:04X}"))?;
            stream.write_all(bytes).and_then(|()| stream.flush())
        };
        match value {
            PropertyValue::Integer32(number) => add_number(*id, 0x0003, (*number).into()),
            PropertyValue::Time(time) => add_number(*id, 0x0040, *time),
            PropertyValue::String8(text) => add_stream(0x001e, without_mark(*id, text.buffer()))?,
            PropertyValue::Binary(bytes) => add_stream(0x0102, bytes.buffer())?,
            PropertyValue::Unicode(text) => {
                let units = without_mark(*id, text.buffer()).iter();
                add_stream(0x001f, &units.flat_map(|unit| unit.to_le_bytes()).collect::<Vec<u8>>())?;
            }
            _ => {}
        }
    }
    let mut stream = file.create_stream(format!("{storage}/__properties_version1.0"))?;
    stream.write_all(&table).and_then(|()| stream.flush())
}
