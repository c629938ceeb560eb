//! Listing folders and reading files.

use std::ops::Range;

use smb2::Frame;
use smb2::msg::create::CreateResponse;
use smb2::msg::directory_info::{DirectoryInfoEntry, parse_entries};
use smb2::msg::query_directory::{
    FileInformationClass, QueryDirectoryFlags, QueryDirectoryRequest, QueryDirectoryResponse,
};
use smb2::msg::query_info::{InfoType, QueryInfoRequest, QueryInfoResponse};
use smb2::msg::read::{ReadRequest, ReadResponse};
use smb2::pack::FileTime;
use smb2::types::flags::FileAccessMask;
use smb2::types::status::NtStatus;
use smb2::types::{Command, FileId};
use ymem_backend::{Entry, Fault, FaultKind, Kind, Meta};

use super::faults::malformed;
use super::requests::{ANYTHING, CREDIT_BYTES, FILE, FOLDER, OPENED, Requests, Step, body};
use crate::client::{Fetched, Heartbeat, entry};

const READ_ONLY: u32 = 0x1;
const DIRECTORY: u32 = 0x10;
const REPARSE_POINT: u32 = 0x400;
/// This bit of a reparse point's tag marks a link or a junction, as against a file that is stored in a special way.
const NAME_SURROGATE: u32 = 1 << 29;
const LISTING: FileInformationClass = FileInformationClass::FileIdBothDirectoryInformation;
const READ_ACCESS: u32 = FileAccessMask::FILE_READ_DATA | FileAccessMask::FILE_READ_ATTRIBUTES;
/// Most notes fit in this, and are read in one round trip.
const FIRST_BYTES: u32 = 2 * CREDIT_BYTES;

fn nanos(time: FileTime) -> i64 {
    /// SMB counts steps of 100 ns from 1601.
    const STEPS_BEFORE_1970: i64 = 116_444_736_000_000_000;
    time.0.cast_signed().saturating_sub(STEPS_BEFORE_1970).saturating_mul(100)
}

fn meta(attributes: u32, size: u64, written: FileTime, changed: FileTime, inode: u64) -> Meta {
    let kind = if attributes & DIRECTORY == 0 { Kind::File } else { Kind::Dir };
    let mode = if attributes & READ_ONLY == 0 { 0o666 } else { 0o444 };
    Meta { kind, size, mtime_ns: nanos(written), mode, uid: 0, gid: 0, ctime_ns: nanos(changed), inode }
}

/// `number` is the answer to [`number_query`].
fn meta_of(opened: &CreateResponse, number: &Frame) -> Meta {
    let number = body::<QueryInfoResponse>(number).ok().and_then(|answer| answer.output_buffer.first_chunk().copied());
    let inode = number.map_or(0, u64::from_le_bytes);
    meta(opened.file_attributes, opened.end_of_file, opened.last_write_time, opened.change_time, inode)
}

/// Asks for the number by which the server knows the file.
fn number_query() -> QueryInfoRequest {
    const INTERNAL_INFORMATION: u8 = 6;
    QueryInfoRequest {
        info_type: InfoType::File,
        file_info_class: INTERNAL_INFORMATION,
        output_buffer_length: 8,
        additional_information: 0,
        flags: 0,
        file_id: OPENED,
        input_buffer: Vec::new(),
    }
}

pub(super) fn stat(requests: &Requests, path: &str) -> Result<Meta, Fault> {
    let open = requests.opening(path, FileAccessMask::FILE_READ_ATTRIBUTES, ANYTHING);
    let answers = requests.on_file(&open, &[Step(Command::QueryInfo, &number_query(), 0)])?;
    Ok(meta_of(&answers.opened, &answers.steps[0]))
}

pub(super) fn list(requests: &Requests, dir: &str, heartbeat: Heartbeat<'_>) -> Result<Vec<Entry>, Fault> {
    let query = |file_id, output_buffer_length| QueryDirectoryRequest {
        file_information_class: LISTING,
        flags: QueryDirectoryFlags(0),
        file_index: 0,
        file_id,
        output_buffer_length,
        file_name: "*".to_owned(),
    };
    let open = requests.opening(dir, READ_ACCESS, FOLDER);
    // If the second query finds nothing more, the first had the whole folder.
    let bytes = FIRST_BYTES.min(requests.chunk_bytes());
    let first = query(OPENED, bytes);
    let steps = [Step(Command::QueryDirectory, &first, bytes), Step(Command::QueryDirectory, &first, bytes)];
    let answers = requests.on_file(&open, &steps)?;
    let Some(first_page) = page(&answers.steps[0])? else { return Ok(Vec::new()) };
    if page(&answers.steps[1])?.is_none() {
        return Ok(first_page);
    }

    let folder = requests.open(&open)?;
    let bytes = requests.chunk_bytes();
    let mut entries = Vec::new();
    while let Some(more) = page(&requests.send(Step(Command::QueryDirectory, &query(folder.id(), bytes), bytes))?)? {
        entries.extend(more);
        heartbeat();
    }
    Ok(entries)
}

/// `None` after the last page.
fn page(frame: &Frame) -> Result<Option<Vec<Entry>>, Fault> {
    if matches!(frame.header.status, NtStatus::NO_MORE_FILES | NtStatus::NO_SUCH_FILE) {
        return Ok(None);
    }
    let found = parse_entries(LISTING, &body::<QueryDirectoryResponse>(frame)?.output_buffer).map_err(malformed)?;
    let describe = |found: DirectoryInfoEntry| {
        let inode = found.file_id.unwrap_or(0);
        let own = meta(found.file_attributes, found.end_of_file, found.last_write_time, found.change_time, inode);
        // A reparse point has its tag in this field.
        let is_link = found.file_attributes & REPARSE_POINT != 0 && found.ea_size & NAME_SURROGATE != 0;
        entry(
            smb2::decode_name(&found.file_name).into_owned(),
            Meta { kind: if is_link { Kind::Special } else { own.kind }, ..own },
        )
    };
    Ok(Some(found.into_iter().filter(|found| !matches!(&*found.file_name, "." | "..")).map(describe).collect()))
}

fn read_request(file_id: FileId, offset: u64, length: u32) -> ReadRequest {
    ReadRequest {
        padding: 0,
        flags: 0,
        length,
        offset,
        file_id,
        minimum_count: 0,
        channel: 0,
        remaining_bytes: 0,
        read_channel_info: Vec::new(),
    }
}

fn data(frame: &Frame) -> Result<Vec<u8>, Fault> {
    if frame.header.status == NtStatus::END_OF_FILE { Ok(Vec::new()) } else { Ok(body::<ReadResponse>(frame)?.data) }
}

pub(super) fn read(requests: &Requests, path: &str, limit: u64, heartbeat: Heartbeat<'_>) -> Result<Fetched, Fault> {
    let open = requests.opening(path, READ_ACCESS, FILE);
    let bytes = FIRST_BYTES.min(requests.chunk_bytes());
    let number = number_query();
    let first = read_request(OPENED, 0, bytes);
    let steps = [Step(Command::QueryInfo, &number, 0), Step(Command::Read, &first, bytes)];
    let answers = requests.on_file(&open, if limit == 0 { &steps[..1] } else { &steps })?;
    let meta = meta_of(&answers.opened, &answers.steps[0]);
    if meta.size > limit {
        return Ok(Fetched { meta, bytes: None, has_changed: false });
    }
    let start = answers.steps.get(1).map(data).transpose()?.unwrap_or_default();
    if start.len() as u64 == meta.size {
        return Ok(Fetched { meta, bytes: Some(start), has_changed: false });
    }

    // The file may have been replaced since it was closed, so it is read from its start.
    let file = requests.open(&open)?;
    let size = file.opened.end_of_file;
    let bytes = (size <= limit).then(|| read_range(requests, file.id(), 0..size, heartbeat)).transpose()?;
    let closed = file.close()?;
    let has_changed = (closed.end_of_file, nanos(closed.last_write_time)) != (meta.size, meta.mtime_ns);
    Ok(Fetched { meta, bytes, has_changed })
}

pub(super) fn read_part(
    requests: &Requests,
    path: &str,
    range: Range<u64>,
    heartbeat: Heartbeat<'_>,
) -> Result<Fetched, Fault> {
    let file = requests.open(&requests.opening(path, READ_ACCESS, FILE))?;
    let opened = &file.opened;
    let meta = meta(opened.file_attributes, opened.end_of_file, opened.last_write_time, opened.change_time, 0);
    let bytes = read_range(requests, file.id(), range.start..range.end.min(meta.size), heartbeat)?;
    file.close()?;
    Ok(Fetched { meta, bytes: Some(bytes), has_changed: false })
}

fn read_range(
    requests: &Requests,
    file: FileId,
    mut range: Range<u64>,
    heartbeat: Heartbeat<'_>,
) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::with_capacity(range.end.saturating_sub(range.start) as usize);
    while !range.is_empty() {
        let length = (range.end - range.start).min(requests.chunk_bytes().into()) as u32;
        let more = data(&requests.send(Step(Command::Read, &read_request(file, range.start, length), length))?)?;
        if more.is_empty() {
            return Err(Fault::new(FaultKind::Io, "the read ended before the end of the file"));
        }
        range.start += more.len() as u64;
        bytes.extend(more);
        heartbeat();
    }
    Ok(bytes)
}
