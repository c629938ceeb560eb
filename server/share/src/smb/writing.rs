//! Creating, renaming and removing.

use std::time::Duration;

use smb2::msg::create::{CreateDisposition, CreateRequest};
use smb2::msg::flush::{FlushRequest, FlushResponse};
use smb2::msg::query_info::InfoType;
use smb2::msg::set_info::{SetInfoRequest, SetInfoResponse};
use smb2::msg::write::{WriteRequest, WriteResponse};
use smb2::pack::WriteCursor;
use smb2::types::Command;
use smb2::types::flags::FileAccessMask;
use ymem_backend::{Fault, FaultKind};

use super::requests::{ANYTHING, FILE, FOLDER, OPENED, Requests, Step, body};
use super::security;
use crate::client::Heartbeat;

const RENAME_INFORMATION: u8 = 10;
const DISPOSITION_INFORMATION: u8 = 13;
/// A scan or a virus scanner has a file open only briefly, so a file in use is tried again after these waits.
const IN_USE_WAITS_MS: [u64; 3] = [20, 80, 320];

fn creating(requests: &Requests, path: &str, access: u32, kind: u32) -> CreateRequest {
    CreateRequest { create_disposition: CreateDisposition::FileCreate, ..requests.opening(path, access, kind) }
}

pub(super) fn create_folder(requests: &Requests, dir: &str) -> Result<(), Fault> {
    requests.on_file(&creating(requests, dir, FileAccessMask::FILE_READ_ATTRIBUTES, FOLDER), &[]).map(drop)
}

pub(super) fn create_file(
    requests: &Requests,
    path: &str,
    bytes: &[u8],
    like: Option<&str>,
    heartbeat: Heartbeat<'_>,
) -> Result<(), Fault> {
    /// Where the bytes start in a write request.
    const DATA_OFFSET: u16 = 0x70;
    let file = requests.open(&creating(requests, path, FileAccessMask::FILE_WRITE_DATA, FILE))?;
    like.map_or(Ok(()), |like| security::copy_list(requests, like, path))?;
    let mut written = 0;
    while written < bytes.len() {
        let chunk = &bytes[written..bytes.len().min(written + requests.chunk_bytes() as usize)];
        let write = WriteRequest {
            data_offset: DATA_OFFSET,
            offset: written as u64,
            file_id: file.id(),
            channel: 0,
            remaining_bytes: 0,
            write_channel_info_offset: 0,
            write_channel_info_length: 0,
            flags: 0,
            data: chunk.to_vec(),
        };
        match body::<WriteResponse>(&requests.send(Step(Command::Write, &write, chunk.len() as u32))?)?.count {
            0 => return Err(Fault::new(FaultKind::Io, "the server takes no more bytes")),
            count => written += count as usize,
        }
        heartbeat();
    }
    body::<FlushResponse>(&requests.send(Step(Command::Flush, &FlushRequest { file_id: file.id() }, 0))?)?;
    file.close().map(drop)
}

/// Opens `path` to delete or rename it, and sets one class of its information. The outer error is the open's.
fn set(
    requests: &Requests,
    path: &str,
    kind: u32,
    file_info_class: u8,
    buffer: Vec<u8>,
) -> Result<Result<(), Fault>, Fault> {
    let request = SetInfoRequest {
        info_type: InfoType::File,
        file_info_class,
        additional_information: 0,
        file_id: OPENED,
        buffer,
    };
    let open = requests.opening(path, FileAccessMask::DELETE, kind);
    let answers = requests.on_file(&open, &[Step(Command::SetInfo, &request, 0)])?;
    Ok(body::<SetInfoResponse>(&answers.steps[0]).map(drop))
}

pub(super) fn remove(requests: &Requests, path: &str, kind: u32) -> Result<(), Fault> {
    set(requests, path, kind, DISPOSITION_INFORMATION, vec![1])?
}

pub(super) fn rename(requests: &Requests, from: &str, to: &str, replaces: bool) -> Result<(), Fault> {
    let mut waits = IN_USE_WAITS_MS.into_iter();
    loop {
        match (try_rename(requests, from, to, replaces), waits.next()) {
            (Err(fault), Some(wait)) if fault.kind == FaultKind::InUse => {
                std::thread::sleep(Duration::from_millis(wait))
            }
            (outcome, _) => return outcome,
        }
    }
}

fn try_rename(requests: &Requests, from: &str, to: &str, replaces: bool) -> Result<(), Fault> {
    let target = smb2::encode_path(to);
    let mut information = WriteCursor::new();
    information.write_u8(replaces.into());
    information.write_zeros(15);
    information.write_u32_le(2 * target.encode_utf16().count() as u32);
    information.write_utf16_le(&target);
    // Windows refuses a request that ends with a name of one letter.
    information.write_zeros(2);
    match set(requests, from, ANYTHING, RENAME_INFORMATION, information.into_inner())? {
        // A server also denies replacing a file that is open. If the file may be deleted, that was the cause.
        Err(fault) if fault.kind == FaultKind::Denied && replaces => {
            requests.on_file(&requests.opening(to, FileAccessMask::DELETE, FILE), &[])?;
            Err(Fault::new(FaultKind::InUse, "another program has it open"))
        }
        outcome => outcome,
    }
}
