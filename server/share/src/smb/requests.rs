//! Sends requests about one file. Most open it, act and close it in one message, and so take one round trip.

use smb2::client::connection::Connection;
use smb2::msg::close::{CloseRequest, CloseResponse, SMB2_CLOSE_FLAG_POSTQUERY_ATTRIB};
use smb2::msg::create::{CreateDisposition, CreateRequest, CreateResponse, ImpersonationLevel, ShareAccess};
use smb2::pack::{Pack, ReadCursor, Unpack};
use smb2::types::flags::FileAccessMask;
use smb2::types::status::NtStatus;
use smb2::types::{Command, CreditCharge, FileId, OplockLevel};
use smb2::{CompoundOp, Frame, Tree};
use tokio::runtime::Runtime;
use ymem_backend::Fault;

use super::faults::{malformed, of_error, of_status};

/// What kind of thing an open accepts.
pub(super) const ANYTHING: u32 = 0;
pub(super) const FOLDER: u32 = 0x1;
pub(super) const FILE: u32 = 0x40;

/// A request pays a credit for each so many bytes. Every server takes a request of this size.
pub(super) const CREDIT_BYTES: u32 = 64 << 10;
const MOST_BYTES: u32 = 1 << 20;
/// Stands for the file that the same message has opened.
pub(super) const OPENED: FileId = FileId::SENTINEL;

pub(super) struct Requests {
    runtime: &'static Runtime,
    connection: Connection,
    pub tree: Tree,
}

/// A request, and the most bytes that it or its answer carries.
pub(super) struct Step<'a>(pub Command, pub &'a dyn Pack, pub u32);

pub(super) struct Answers {
    pub opened: CreateResponse,
    /// One for each step, whatever its status.
    pub steps: Vec<Frame>,
}

/// An open file, which is closed when this is dropped.
pub(super) struct Handle<'a> {
    requests: &'a Requests,
    pub opened: CreateResponse,
    is_closed: bool,
}

/// The body of an answer that says that all went well.
pub(super) fn body<T: Unpack>(frame: &Frame) -> Result<T, Fault> {
    if frame.header.status != NtStatus::SUCCESS {
        return Err(of_status(frame.header.status));
    }
    T::unpack(&mut ReadCursor::new(&frame.body)).map_err(malformed)
}

impl Requests {
    pub fn new(runtime: &'static Runtime, connection: Connection, tree: Tree) -> Self {
        Self { runtime, connection, tree }
    }

    /// The same connection, on another share of the server.
    pub fn on_share(&self, name: &str) -> Result<Self, Fault> {
        let mut connection = self.connection.clone();
        let tree = self.runtime.block_on(Tree::connect(&mut connection, name)).map_err(of_error)?;
        Ok(Self { runtime: self.runtime, connection, tree })
    }

    pub fn leave_share(mut self) {
        let _ = self.runtime.block_on(self.tree.disconnect(&mut self.connection));
    }

    /// How many bytes one request may read or write.
    pub fn chunk_bytes(&self) -> u32 {
        let params = self.connection.params();
        params
            .map_or(CREDIT_BYTES, |own| own.max_read_size.min(own.max_write_size).min(own.max_transact_size))
            .clamp(CREDIT_BYTES, MOST_BYTES)
    }

    /// A request to open what exists. It keeps no other program from doing anything with the file.
    pub fn opening(&self, path: &str, access: u32, kind: u32) -> CreateRequest {
        let in_share = smb2::encode_path(path);
        let in_namespace = || {
            let host = ymem_config::without_port(&self.tree.server);
            format!(r"{host}\{}\{in_share}", self.tree.share_name).trim_end_matches('\\').to_owned()
        };
        CreateRequest {
            requested_oplock_level: OplockLevel::None,
            impersonation_level: ImpersonationLevel::Impersonation,
            desired_access: FileAccessMask::new(access),
            file_attributes: 0,
            share_access: ShareAccess(
                ShareAccess::FILE_SHARE_READ | ShareAccess::FILE_SHARE_WRITE | ShareAccess::FILE_SHARE_DELETE,
            ),
            create_disposition: CreateDisposition::FileOpen,
            create_options: kind,
            name: if self.tree.is_dfs { in_namespace() } else { in_share },
            create_contexts: Vec::new(),
        }
    }

    /// Opens a file, takes the `steps` on it, and closes it.
    pub fn on_file(&self, open: &CreateRequest, steps: &[Step<'_>]) -> Result<Answers, Fault> {
        let close = CloseRequest { flags: 0, file_id: OPENED };
        let ends = [Step(Command::Create, open, 0), Step(Command::Close, &close, 0)];
        let all = ends[..1].iter().chain(steps).chain(&ends[1..]);
        let operations: Vec<CompoundOp<'_>> = all
            .map(|&Step(command, body, bytes)| CompoundOp {
                credit_charge: charge(bytes),
                ..CompoundOp::new(command, body, Some(self.tree.tree_id))
            })
            .collect();
        let answers = self.runtime.block_on(self.connection.execute_compound(&operations)).map_err(of_error)?;
        let mut frames = answers.into_iter().collect::<Result<Vec<Frame>, _>>().map_err(of_error)?;
        let (Some(closed), true) = (frames.pop(), frames.len() == 1 + steps.len()) else { return Err(malformed(())) };
        let opened: CreateResponse = body(&frames.remove(0))?;
        // A server may fail every step after one that has failed.
        if closed.header.status != NtStatus::SUCCESS {
            self.send(Step(Command::Close, &CloseRequest { flags: 0, file_id: opened.file_id }, 0))?;
        }
        Ok(Answers { opened, steps: frames })
    }

    pub fn open(&self, open: &CreateRequest) -> Result<Handle<'_>, Fault> {
        Ok(Handle { requests: self, opened: body(&self.send(Step(Command::Create, open, 0))?)?, is_closed: false })
    }

    pub fn send(&self, Step(command, body, bytes): Step<'_>) -> Result<Frame, Fault> {
        let sending = self.connection.execute_with_credits(command, body, Some(self.tree.tree_id), charge(bytes));
        self.runtime.block_on(sending).map_err(of_error)
    }
}

fn charge(bytes: u32) -> CreditCharge {
    CreditCharge(bytes.div_ceil(CREDIT_BYTES).max(1) as u16)
}

impl Handle<'_> {
    pub fn id(&self) -> FileId {
        self.opened.file_id
    }

    /// Gives the file's times and size as they are at the end.
    pub fn close(mut self) -> Result<CloseResponse, Fault> {
        self.is_closed = true;
        let close = CloseRequest { flags: SMB2_CLOSE_FLAG_POSTQUERY_ATTRIB, file_id: self.id() };
        body(&self.requests.send(Step(Command::Close, &close, 0))?)
    }
}

impl Drop for Handle<'_> {
    fn drop(&mut self) {
        if !self.is_closed {
            let _ = self.requests.send(Step(Command::Close, &CloseRequest { flags: 0, file_id: self.id() }, 0));
        }
    }
}
