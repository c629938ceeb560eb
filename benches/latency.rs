//! A first index through a FUSE file system that answers every request 5 ms late, as a distant share would.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Sender, channel};
use std::time::{Duration, Instant, UNIX_EPOCH};

use fuser::{
    Errno, FileAttr, FileHandle, FileType, Filesystem, FopenFlags, Generation, INodeNo, InitFlags, KernelConfig,
    LockOwner, OpenFlags, ReplyAttr, ReplyData, ReplyDirectory, ReplyEntry, ReplyOpen, Request,
};
use serde_json::json;

use crate::corpus::Corpus;
use crate::engines::Ymem;
use crate::harness::Site;
use crate::measure::timed;

pub const DELAY: Duration = Duration::from_millis(5);
/// How long the kernel may trust names and attributes: the default of the Linux SMB client.
const TTL: Duration = Duration::from_secs(1);

pub fn run(corpus: &Corpus) {
    let is_indexed = |path: &str| {
        ymem_extract::default_extensions().any(|known| ymem_extract::extension(path).as_deref() == Some(known))
    };
    let files = corpus.files().iter().filter(|(_, _, path)| is_indexed(path)).count();
    let [many, one] = [None, Some(1)].map(|io_concurrency| {
        let site = Site::empty();
        let _mounted = mount(corpus, &site.path("share"));
        site.configure(json!({ "sources": [site.source("share")], "io_concurrency": io_concurrency }));
        let (ymem, seconds) = timed(|| Ymem::index(&site));
        let health = ymem.server.health();
        assert_eq!(health["doc_count"], files, "{health}");
        println!("{files} files as one source, io_concurrency {}: {seconds:.1} s", health["io_concurrency"]);
        ymem.server.stop();
        seconds
    });
    println!("{:.1}x faster than one operation at a time", one / many);
}

/// Shows the corpus at `dir`, until what it returns is dropped.
pub fn mount(corpus: &Corpus, dir: &Path) -> fuser::BackgroundSession {
    fs::create_dir(dir).unwrap();
    fuser::spawn_mount(SlowShare::new(corpus), dir, &fuser::Config::default()).expect("FUSE must be usable")
}

type Answer = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct Node {
    /// `None` for a folder.
    file: Option<PathBuf>,
    size: u64,
    children: BTreeMap<String, u64>,
}

struct SlowShare {
    nodes: HashMap<u64, Node>,
    answers: Sender<(Instant, Answer)>,
}

impl SlowShare {
    fn new(corpus: &Corpus) -> Self {
        let mut nodes = HashMap::from([(1, Node::default())]);
        for (source, dir, path) in corpus.files() {
            let inode = [source].into_iter().chain(path.split('/')).fold(1, |parent, name| {
                let next = nodes.len() as u64 + 1;
                let inode = *nodes.get_mut(&parent).unwrap().children.entry(name.to_owned()).or_insert(next);
                nodes.entry(inode).or_default();
                inode
            });
            nodes.insert(
                inode,
                Node {
                    size: fs::metadata(dir.join(&path)).unwrap().len(),
                    file: Some(dir.join(path)),
                    ..Node::default()
                },
            );
        }
        let (answers, due) = channel::<(Instant, Answer)>();
        std::thread::spawn(move || {
            for (at, answer) in due {
                std::thread::sleep(at.saturating_duration_since(Instant::now()));
                answer();
            }
        });
        Self { nodes, answers }
    }

    fn later(&self, answer: impl FnOnce() + Send + 'static) {
        self.answers.send((Instant::now() + DELAY, Box::new(answer))).unwrap();
    }

    fn attributes(&self, inode: u64) -> FileAttr {
        let (node, time) = (&self.nodes[&inode], UNIX_EPOCH);
        FileAttr {
            ino: INodeNo(inode),
            size: node.size,
            blocks: node.size.div_ceil(512),
            atime: time,
            mtime: time,
            ctime: time,
            crtime: time,
            kind: if node.file.is_some() { FileType::RegularFile } else { FileType::Directory },
            perm: 0o555,
            nlink: 1,
            uid: rustix::process::geteuid().as_raw(),
            gid: 0,
            rdev: 0,
            flags: 0,
            blksize: 4096,
        }
    }
}

impl Filesystem for SlowShare {
    fn init(&mut self, _: &Request, config: &mut KernelConfig) -> std::io::Result<()> {
        config.add_capabilities(InitFlags::FUSE_PARALLEL_DIROPS).unwrap();
        config.set_max_background(256).unwrap();
        Ok(())
    }

    fn lookup(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        match self.nodes[&parent.0].children.get(&*name.to_string_lossy()).map(|&inode| self.attributes(inode)) {
            Some(attributes) => self.later(move || reply.entry(&TTL, &attributes, Generation(0))),
            None => self.later(move || reply.error(Errno::ENOENT)),
        }
    }

    fn getattr(&self, _: &Request, inode: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        let attributes = self.attributes(inode.0);
        self.later(move || reply.attr(&TTL, &attributes));
    }

    fn open(&self, _: &Request, _: INodeNo, _: OpenFlags, _: bool, reply: ReplyOpen) {
        self.later(move || reply.opened(FileHandle(0), FopenFlags::empty()));
    }

    fn opendir(&self, _: &Request, _: INodeNo, _: OpenFlags, reply: ReplyOpen) {
        self.later(move || reply.opened(FileHandle(0), FopenFlags::empty()));
    }

    fn read(
        &self,
        _: &Request,
        inode: INodeNo,
        _: FileHandle,
        offset: u64,
        size: u32,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyData,
    ) {
        let bytes = fs::read(self.nodes[&inode.0].file.as_ref().unwrap()).unwrap();
        self.later(move || {
            reply.data(&bytes[bytes.len().min(offset as usize)..bytes.len().min(offset as usize + size as usize)])
        });
    }

    fn readdir(&self, _: &Request, inode: INodeNo, _: FileHandle, offset: u64, mut reply: ReplyDirectory) {
        let mut rest = (1..).zip(&self.nodes[&inode.0].children).skip(offset as usize);
        let _is_full =
            rest.any(|(next, (name, &child))| reply.add(INodeNo(child), next, self.attributes(child).kind, name));
        self.later(move || reply.ok());
    }
}
