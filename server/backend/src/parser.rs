//! The child's side of the sandbox: takes requests from its standard input, and runs the parsers.

use std::io::{self, BufReader, Write};

use bincode::{Decode, Encode};
use ymem_extract::{Extracted, Method, Options, Preview};
use ymem_model::Problem;

use crate::frame;

pub(crate) const ARGUMENT: &str = "--internal-extractor";
/// Parsers recurse as deep as a document nests.
const STACK_BYTES: usize = 32 << 20;

#[derive(Encode, Decode)]
pub(crate) enum Action {
    Extract,
    List,
    /// Has the indexes of the members that are wanted.
    Unpack(Vec<usize>),
    /// Has a `PreviewRequest` as JSON.
    Preview(String),
}

/// Comes before the bytes of a file.
#[derive(Encode, Decode)]
pub(crate) struct Request {
    action: Action,
    code: u32,
    encoding: Option<String>,
    /// As JSON.
    ocr: String,
}

/// Problems, and the parts that were not read, go as JSON.
#[derive(Encode, Decode)]
pub(crate) enum Reply {
    Text {
        text: String,
        cell_values: String,
        unread: String,
        guessed_encoding: Option<String>,
        has_members: bool,
    },
    /// Each member has its name, its size and its time.
    Listing {
        members: Vec<(String, u64, Option<i64>)>,
        problem: Option<String>,
    },
    /// Any number of these come before `Unpacked` or `Failed`.
    Member {
        index: usize,
        content: Result<Vec<u8>, String>,
    },
    Unpacked,
    Preview {
        pages: usize,
        image: Option<Vec<u8>>,
    },
    Failed(String),
}

impl Request {
    pub fn new(action: Action, options: &Options) -> Self {
        let encoding = options.encoding.map(|encoding| encoding.name().to_owned());
        Self { action, code: options.code(), encoding, ocr: serde_json::json!(options.ocr).to_string() }
    }

    fn answer(self, bytes: &[u8]) -> Reply {
        let options = Options {
            method: Method::from_code(self.code).unwrap_or(Method::Document),
            ocr: serde_json::from_str(&self.ocr).unwrap_or_default(),
            ..Options::of("", bytes, self.encoding.as_deref())
        };
        let answered = match self.action {
            Action::Extract => ymem_extract::extract(bytes, &options).map(|extracted| {
                let Extracted { text, cell_values, unread, guessed_encoding, has_members } = extracted;
                Reply::Text {
                    text,
                    cell_values,
                    unread: serde_json::json!(unread).to_string(),
                    guessed_encoding,
                    has_members,
                }
            }),
            Action::List => {
                let listing = ymem_extract::list(bytes, &options);
                let members = listing.members.into_iter().map(|own| (own.name, own.size, own.modified)).collect();
                Ok(Reply::Listing { members, problem: listing.problem.as_ref().map(Problem::to_json) })
            }
            Action::Preview(request) => serde_json::from_str(&request)
                .map_err(Problem::damaged)
                .and_then(|request| ymem_extract::preview(bytes, &options, &request))
                .map(|Preview { pages, image }| Reply::Preview { pages, image }),
            Action::Unpack(wanted) => {
                let mut take = |index, content: Result<Vec<u8>, Problem>| {
                    send(&Reply::Member { index, content: content.map_err(|problem| problem.to_json()) })
                };
                ymem_extract::unpack(bytes, &options, &wanted, &mut take).map(|()| Reply::Unpacked)
            }
        };
        answered.unwrap_or_else(|problem| Reply::Failed(problem.to_json()))
    }
}

fn send(reply: &Reply) {
    let mut output = io::stdout().lock();
    if frame::write(&mut output, reply).and_then(|()| output.flush()).is_err() {
        std::process::exit(1);
    }
}

/// Returns when the server closes the pipe or dies, even in the middle of a document.
pub(crate) fn serve() {
    let mut input = BufReader::new(io::stdin().lock());
    while let Ok((request, bytes)) = frame::read::<(Request, Vec<u8>)>(&mut input) {
        let parse = move || {
            let answered = std::panic::catch_unwind(move || request.answer(&bytes));
            send(&answered.unwrap_or_else(|_| Reply::Failed(Problem::ParserCrashed.to_json())));
        };
        if std::thread::Builder::new().stack_size(STACK_BYTES).spawn(parse).is_err() {
            return;
        }
    }
    #[cfg(unix)]
    if rustix::process::getpgrp() == rustix::process::getpid() {
        let _ = rustix::process::kill_current_process_group(rustix::process::Signal::KILL);
    }
}
