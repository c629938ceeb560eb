//! Walks the entries of zip, tar, gzip, 7z and rar files, and the messages of a mailbox.

use std::cell::RefCell;
use std::io::{self, Cursor, Read, Write};
use std::rc::Rc;

use flate2::read::MultiGzDecoder;
use mail_parser::MessageParser;
use mail_parser::mailbox::mbox::MessageIterator;
use rars::{ErrorKind, ExtractionDecision};
use ymem_markdown::Result;
use ymem_model::Problem;
use zip::result::ZipError;

use crate::options::Options;
use crate::{INFLATES_TOO_FAR, MAX_INFLATED_BYTES};

/// Stands for the container's own name without its extension, which is not known here.
pub const LIKE_CONTAINER: &str = "*";
const TAR_BLOCK_BYTES: usize = 512;

#[derive(Clone, Debug)]
pub struct Member {
    /// Its path in the container.
    pub name: String,
    pub size: u64,
    /// In seconds since 1970.
    pub modified: Option<i64>,
}

/// Reads a member, and fails if it has more than this many bytes.
pub type ReadMember<'a> = &'a mut dyn FnMut(u64) -> Result<Vec<u8>>;
/// Is called for each member, which it may read. An error ends the walk.
pub type Visit<'a> = &'a mut dyn FnMut(Member, ReadMember<'_>) -> Result<()>;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Archive {
    Zip,
    Tar,
    Gzip,
    SevenZip,
    Rar,
    Mailbox,
    MailStore,
}

impl Archive {
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let signatures: [(&[u8], Self); 6] = [
            (b"PK", Self::Zip),
            (b"\x1f\x8b", Self::Gzip),
            (b"7z\xbc\xaf", Self::SevenZip),
            (b"Rar!", Self::Rar),
            (b"From ", Self::Mailbox),
            (crate::pst::SIGNATURE, Self::MailStore),
        ];
        let by_signature = signatures.into_iter().find(|(start, _)| bytes.starts_with(start));
        is_tar(bytes).then_some(Self::Tar).or(by_signature.map(|(_, archive)| archive))
    }

    pub fn walk(self, bytes: &[u8], options: &Options, visit: Visit<'_>) -> Result<()> {
        match self {
            Self::Zip => zip(bytes, options, visit),
            Self::Tar => tar(bytes, options, visit),
            Self::Gzip => gzip(bytes, options, visit),
            Self::SevenZip => seven_zip(bytes, visit),
            Self::Rar => rar(bytes, options, visit),
            Self::Mailbox => mailbox(bytes, visit),
            Self::MailStore => crate::pst::walk(bytes, visit),
        }
    }
}

fn is_tar(bytes: &[u8]) -> bool {
    bytes.get(257..262) == Some(b"ustar")
}

fn read_at_most(reader: impl Read, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limit.saturating_add(1)).read_to_end(&mut bytes).map_err(Problem::damaged)?;
    if bytes.len() as u64 > limit { Err(Problem::damaged("it is larger than its archive says")) } else { Ok(bytes) }
}

/// Decodes the names of an archive. Those that are not UTF-8 are in the code page of the PC that packed them, and
/// are decoded together, since one short name is too little to guess it by.
fn decode_names(names: &[Vec<u8>], options: &Options) -> Vec<String> {
    let one_line = |name: &Vec<u8>| name.iter().map(|&byte| if byte < b' ' { b'_' } else { byte }).collect::<Vec<u8>>();
    let legacy: Vec<Vec<u8>> = names.iter().filter(|name| str::from_utf8(name).is_err()).map(one_line).collect();
    let decoded =
        ymem_text::decode_as(&legacy.join(&b'\n'), options.encoding).map(|decoded| decoded.text).unwrap_or_default();
    let mut legacy = decoded.split('\n');
    let decode = |name: &Vec<u8>| str::from_utf8(name).ok().or_else(|| legacy.next()).unwrap_or_default().to_owned();
    names.iter().map(decode).collect()
}

fn zip(bytes: &[u8], options: &Options, visit: Visit<'_>) -> Result<()> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(Problem::damaged)?;
    let mut files = Vec::new();
    let mut names = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(Problem::damaged)?;
        if entry.is_file() {
            files.push((index, entry.size(), entry.last_modified().and_then(zip_time)));
            names.push(entry.name_raw().to_vec());
        }
    }
    for ((index, size, modified), name) in files.into_iter().zip(decode_names(&names, options)) {
        visit(Member { name, size, modified }, &mut |limit| match archive.by_index(index) {
            Ok(entry) => read_at_most(entry, limit),
            Err(ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED)) => Err(Problem::Encrypted),
            Err(error) => Err(Problem::damaged(error)),
        })?;
    }
    Ok(())
}

/// A zip file has the time on the clock of the PC that packed it. 1980 stands for no time.
fn zip_time(time: zip::DateTime) -> Option<i64> {
    let date =
        jiff::civil::Date::new(time.year().cast_signed(), time.month().cast_signed(), time.day().cast_signed()).ok()?;
    let clock = [time.hour(), time.minute(), time.second()].map(u8::cast_signed);
    let local = date.to_datetime(jiff::civil::Time::new(clock[0], clock[1], clock[2], 0).ok()?);
    Some(jiff::tz::TimeZone::system().to_timestamp(local).ok()?.as_second()).filter(|_| date.year() > 1980)
}

fn tar(reader: impl Read, options: &Options, visit: Visit<'_>) -> Result<()> {
    let mut archive = tar::Archive::new(reader);
    for entry in archive.entries().map_err(Problem::damaged)? {
        let mut entry = entry.map_err(Problem::damaged)?;
        if entry.header().entry_type().is_file() {
            let name = decode_names(&[entry.path_bytes().into_owned()], options).concat();
            let modified = entry.header().mtime().ok().filter(|time| *time > 0).map(u64::cast_signed);
            visit(Member { name, size: entry.size(), modified }, &mut |limit| {
                let bytes = read_at_most(&mut entry, limit)?;
                if (bytes.len() as u64) < limit { Err(Problem::damaged("it is cut short")) } else { Ok(bytes) }
            })?;
        }
    }
    Ok(())
}

/// A gzip file holds a tar file, or one other file. That one is named [`LIKE_CONTAINER`].
fn gzip(bytes: &[u8], options: &Options, visit: Visit<'_>) -> Result<()> {
    // What tar skips between its files counts against the limit too.
    let inflated = || MultiGzDecoder::new(bytes).take(MAX_INFLATED_BYTES * 2);
    let mut head = Vec::new();
    inflated().take(TAR_BLOCK_BYTES as u64).read_to_end(&mut head).map_err(Problem::damaged)?;
    if is_tar(&head) {
        return tar(inflated(), options, visit);
    }
    let size = io::copy(&mut inflated().take(MAX_INFLATED_BYTES + 1), &mut io::sink()).map_err(Problem::damaged)?;
    if size > MAX_INFLATED_BYTES {
        return Err(INFLATES_TOO_FAR);
    }
    visit(Member { name: LIKE_CONTAINER.to_owned(), size, modified: None }, &mut |limit| {
        read_at_most(inflated(), limit)
    })
}

fn seven_zip(bytes: &[u8], visit: Visit<'_>) -> Result<()> {
    use sevenz_rust2::{ArchiveReader, EncoderMethod, Error, Password};
    let problem = |error: Error| match error {
        Error::PasswordRequired | Error::MaybeBadPassword(_) => Problem::Encrypted,
        Error::UnsupportedCompressionMethod(method) if method.contains("AES") => Problem::Encrypted,
        error => Problem::damaged(error),
    };
    let mut reader = ArchiveReader::new(Cursor::new(bytes), Password::empty()).map_err(problem)?;
    let mut coders = reader.archive().blocks.iter().flat_map(|block| &block.coders);
    if coders.any(|coder| coder.encoder_method_id() == EncoderMethod::ID_AES256_SHA256) {
        return Err(Problem::Encrypted);
    }
    reader.set_thread_count(1);
    let mut visited = Ok(());
    let walked = reader.for_each_entries(|entry, content| {
        if !entry.is_directory && visited.is_ok() {
            let time = std::time::SystemTime::from(entry.last_modified_date);
            let modified = jiff::Timestamp::try_from(time).ok().filter(|_| entry.has_last_modified_date);
            let member =
                Member { name: entry.name.clone(), size: entry.size, modified: modified.map(|time| time.as_second()) };
            visited = visit(member, &mut |limit| read_at_most(&mut *content, limit));
        }
        if visited.is_ok() {
            // The next entry starts where this one ends.
            io::copy(content, &mut io::sink())?;
        }
        Ok(visited.is_ok())
    });
    visited.and(walked.map_err(problem))
}

/// Collects what rars writes. It takes a writer that it owns.
#[derive(Clone, Default)]
struct Shared(Rc<RefCell<Vec<u8>>>);

impl Write for Shared {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn rar_problem(error: rars::Error) -> Problem {
    match error.kind() {
        ErrorKind::PasswordRequired | ErrorKind::BadPassword => Problem::Encrypted,
        // A cipher that rars does not support has no kind of its own, so only the message tells of it.
        _ if error.to_string().contains("ncrypt") => Problem::Encrypted,
        _ => Problem::damaged(error),
    }
}

fn rar(bytes: &[u8], options: &Options, visit: Visit<'_>) -> Result<()> {
    let archive = rars::ArchiveReader::read(bytes).map_err(rar_problem)?;
    let metas: Vec<_> = archive.members().map(|member| member.meta).filter(|meta| !meta.is_directory).collect();
    if metas.iter().any(|meta| meta.is_encrypted) {
        return Err(Problem::Encrypted);
    }
    let names = decode_names(&metas.iter().map(|meta| meta.name.clone()).collect::<Vec<_>>(), options);
    // rars pushes all members in one pass, so they are inflated together when the first is wanted. The listing has
    // checked their total size.
    let mut inflated: Option<InflatedRar> = None;
    for (index, (meta, name)) in metas.iter().zip(names).enumerate() {
        visit(Member { name, size: meta.unpacked_size, modified: None }, &mut |_| {
            if meta.is_redirection {
                return Err(Problem::LinkInArchive);
            }
            inflated.get_or_insert_with(|| InflatedRar::of(&archive)).take(index)
        })?;
    }
    Ok(())
}

/// The files of a rar archive, in order, as far as they could be inflated.
struct InflatedRar {
    contents: Vec<Shared>,
    /// Why the later files are missing, if any are.
    problem: Problem,
}

impl InflatedRar {
    fn of(archive: &rars::Archive) -> Self {
        let mut contents: Vec<Shared> = Vec::new();
        let mut total = 0u64;
        let ended = archive.extract_with_control(rars::ArchiveReadOptions::default(), |member| {
            total = total.saturating_add(member.meta.unpacked_size);
            if total > MAX_INFLATED_BYTES {
                return Ok(ExtractionDecision::Stop);
            }
            if member.meta.is_directory {
                return Ok(ExtractionDecision::Skip);
            }
            let content = Shared::default();
            contents.push(content.clone());
            Ok(ExtractionDecision::Extract(Box::new(content)))
        });
        if ended.is_err() {
            // The member that was being inflated is not whole.
            contents.pop();
        }
        Self { contents, problem: ended.err().map_or(INFLATES_TOO_FAR, rar_problem) }
    }

    fn take(&self, index: usize) -> Result<Vec<u8>> {
        let content = self.contents.get(index).ok_or_else(|| self.problem.clone())?;
        Ok(content.0.take())
    }
}

/// Each message is a member, named by its date and subject, so that its path stays when others are deleted.
fn mailbox(bytes: &[u8], visit: Visit<'_>) -> Result<()> {
    for message in MessageIterator::new(Cursor::new(bytes)) {
        let content = message.map_err(|_| Problem::damaged("a message cannot be read"))?.unwrap_contents();
        let headers = MessageParser::default().parse_headers(&content).unwrap_or_default();
        let day = headers.date().map(|date| format!("{}-{:02}-{:02} ", date.year, date.month, date.day));
        let name =
            crate::mail::file_name(&[day.as_deref(), headers.subject()].into_iter().flatten().collect::<String>());
        let member =
            Member { name, size: content.len() as u64, modified: headers.date().map(|date| date.to_timestamp()) };
        visit(member, &mut |_| Ok(content.clone()))?;
    }
    Ok(())
}
