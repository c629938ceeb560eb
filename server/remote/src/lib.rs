//! A source that another ymem server holds: calling that server, and knowing whether it is up.
//!
//! A [`RemoteSource`] lasts as long as its settings. A [`Visit`] is one caller's use of it in one call. Whatever that
//! server says is untrusted input. Internal to ymem: no stable API.

mod failure;
mod link;
pub mod original;
mod reply;
mod source;
mod term_cache;
mod visit;

pub use failure::Failure;
pub use source::RemoteSource;
pub use term_cache::{KnownTerms, SiteFacts};
pub use visit::Visit;

/// Works on all `items` at once, since most of them wait for a server. The first stays on this thread.
pub fn side_by_side<T: Send, U: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) -> U + Sync) -> Vec<U> {
    let mut items = items.into_iter();
    let first = items.next();
    std::thread::scope(|scope| {
        let work = &work;
        let others: Vec<_> = items.map(|item| scope.spawn(move || work(item))).collect();
        let own = first.map(work);
        let joined =
            others.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        own.into_iter().chain(joined).collect()
    })
}
