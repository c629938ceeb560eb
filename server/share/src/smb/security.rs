//! The access lists of files, and that of the share itself.

use smb2::msg::ioctl::{FSCTL_PIPE_TRANSCEIVE, IoctlRequest, IoctlResponse, SMB2_0_IOCTL_IS_FSCTL};
use smb2::msg::query_info::{InfoType, QueryInfoRequest, QueryInfoResponse};
use smb2::msg::set_info::{SetInfoRequest, SetInfoResponse};
use smb2::pack::{ReadCursor, WriteCursor};
use smb2::rpc;
use smb2::types::Command;
use smb2::types::flags::FileAccessMask;
use ymem_acl::{AccessList, WindowsList};
use ymem_backend::{Fault, FaultKind, OuterLists};
use ymem_model::{ancestors, split};

use super::faults::malformed;
use super::requests::{ANYTHING, CREDIT_BYTES, OPENED, Requests, Step, body};

/// The parts of a security descriptor.
const OWNER: u32 = 0x1;
const GROUP: u32 = 0x2;
const ENTRIES: u32 = 0x4;

fn descriptor(requests: &Requests, path: &str) -> Result<Vec<u8>, Fault> {
    let query = QueryInfoRequest {
        info_type: InfoType::Security,
        file_info_class: 0,
        output_buffer_length: CREDIT_BYTES,
        additional_information: OWNER | GROUP | ENTRIES,
        flags: 0,
        file_id: OPENED,
        input_buffer: Vec::new(),
    };
    let open = requests.opening(path, FileAccessMask::READ_CONTROL, ANYTHING);
    let answers = requests.on_file(&open, &[Step(Command::QueryInfo, &query, CREDIT_BYTES)])?;
    Ok(body::<QueryInfoResponse>(&answers.steps[0])?.output_buffer)
}

fn parse(descriptor: &[u8]) -> Result<WindowsList, Fault> {
    WindowsList::parse(descriptor)
        .ok_or_else(|| Fault::new(FaultKind::Invalid, "it is malformed, or has an entry of an unknown kind"))
}

pub(super) fn access_list(requests: &Requests, path: &str) -> Result<AccessList, Fault> {
    parse(&descriptor(requests, path)?).map(AccessList::Windows)
}

/// Gives the file `to` the list of the file `from`. A server may refuse that, which matters only if `to` would then be
/// open to more people.
pub(super) fn copy_list(requests: &Requests, from: &str, to: &str) -> Result<(), Fault> {
    let wanted = match descriptor(requests, from) {
        // The share has no access lists.
        Err(fault) if fault.kind == FaultKind::Invalid => return Ok(()),
        wanted => wanted?,
    };
    let present = descriptor(requests, to)?;
    if present == wanted {
        return Ok(());
    }
    let set = |access: u32, additional_information: u32| {
        let request = SetInfoRequest {
            info_type: InfoType::Security,
            file_info_class: 0,
            additional_information,
            file_id: OPENED,
            buffer: wanted.clone(),
        };
        let answers =
            requests.on_file(&requests.opening(to, access, ANYTHING), &[Step(Command::SetInfo, &request, 0)])?;
        body::<SetInfoResponse>(&answers.steps[0]).map(drop)
    };
    // Only an administrator may give a file away.
    let with_owner = set(FileAccessMask::WRITE_DAC | FileAccessMask::WRITE_OWNER, OWNER | GROUP | ENTRIES);
    match with_owner.or_else(|_| set(FileAccessMask::WRITE_DAC, ENTRIES)) {
        Err(fault) if fault.kind == FaultKind::Stalled => Err(fault),
        Err(_) if parse(&present)?.is_wider_than(&parse(&wanted)?) => Err(Fault::new(
            FaultKind::Denied,
            "the file's access list could not be kept, and more people could read it",
        )),
        _ => Ok(()),
    }
}

/// `root` is the source's root within the share.
pub(super) fn outer_lists(requests: &Requests, root: &str) -> Result<OuterLists, Fault> {
    let folders = [""].into_iter().chain(ancestors(split(root).0)).filter(|_| !root.is_empty());
    let list_of = |folder| match access_list(requests, folder) {
        Err(fault) if fault.kind != FaultKind::Stalled => Ok(AccessList::Unreadable(fault.message)),
        list => list,
    };
    let share = match share_descriptor(requests) {
        Ok(descriptor) => descriptor
            .map(|own| parse(&own).map_or_else(|fault| AccessList::Unreadable(fault.message), AccessList::Windows)),
        // Windows gives it only to administrators, and some servers have no such call.
        Err(fault) if matches!(fault.kind, FaultKind::Denied | FaultKind::NotFound | FaultKind::Invalid) => None,
        Err(fault) => return Err(fault),
    };
    Ok(OuterLists { share, above: folders.map(list_of).collect::<Result<_, _>>()? })
}

/// Calls `NetrShareGetInfo` of MS-SRVS, which is the only way to ask for it.
fn share_descriptor(requests: &Requests) -> Result<Option<Vec<u8>>, Fault> {
    const SHARE_GET_INFO: u16 = 16;
    let pipes = requests.on_share("IPC$")?;
    let call = || {
        let access = FileAccessMask::FILE_READ_DATA | FileAccessMask::FILE_WRITE_DATA;
        let pipe = pipes.open(&pipes.opening("srvsvc", access, ANYTHING))?;
        let exchange = |input_data| {
            let request = IoctlRequest {
                ctl_code: FSCTL_PIPE_TRANSCEIVE,
                file_id: pipe.id(),
                max_input_response: 0,
                max_output_response: CREDIT_BYTES - 1024,
                flags: SMB2_0_IOCTL_IS_FSCTL,
                input_data,
            };
            Ok::<_, Fault>(body::<IoctlResponse>(&pipes.send(Step(Command::Ioctl, &request, 0))?)?.output_data)
        };
        exchange(rpc::build_srvsvc_bind(1))?;
        exchange(rpc::build_request(2, SHARE_GET_INFO, &share_query(&requests.tree.share_name)))
    };
    let answer = call();
    pipes.leave_share();
    let answer = answer?;
    // A server that refuses the call may answer with a fault in place of a response.
    let Ok((stub, is_whole)) = rpc::parse_response_fragment(&answer) else { return Ok(None) };
    // A list that takes several fragments is not read, and an empty descriptor allows nothing.
    if is_whole { descriptor_in(stub).map_err(malformed) } else { Ok(Some(Vec::new())) }
}

/// The level of detail that has the descriptor.
const LEVEL: u32 = 502;

/// The call's arguments in NDR: no server name, the share's name, and the level.
fn share_query(share: &str) -> Vec<u8> {
    let units = share.encode_utf16().count() as u32 + 1;
    let mut query = WriteCursor::new();
    [0, units, 0, units].into_iter().for_each(|number| query.write_u32_le(number));
    query.write_utf16_le(share);
    query.write_u16_le(0);
    query.align_to(4);
    query.write_u32_le(LEVEL);
    query.into_inner()
}

/// Reads a `SHARE_INFO_502_I`. Its ten fields come first, and then what each of its pointers points to.
fn descriptor_in(answer: &[u8]) -> smb2::Result<Option<Vec<u8>>> {
    let mut answer = ReadCursor::new(answer);
    if answer.read_u32_le()? != LEVEL || answer.read_u32_le()? == 0 {
        return Ok(None);
    }
    let mut fields = [0; 10];
    for field in &mut fields {
        *field = answer.read_u32_le()?;
    }
    let [name, _, remark, _, _, _, path, password, _, descriptor] = fields;
    for _ in [name, remark, path, password].into_iter().filter(|&pointer| pointer != 0) {
        answer.skip(8)?;
        let units = answer.read_u32_le()? as usize;
        answer.skip((2 * units).next_multiple_of(4))?;
    }
    if descriptor == 0 {
        return Ok(None);
    }
    let length = answer.read_u32_le()? as usize;
    Ok(Some(answer.read_bytes(length)?.to_vec()))
}
