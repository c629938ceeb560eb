//! Slows down the guessing of passwords, for each name and for each address.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// Names and addresses that are remembered. Past this, only those can sign in.
const MAX_KEPT: usize = 100_000;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Guesser {
    Name(String),
    Peer(IpAddr),
}

impl Guesser {
    /// How many guesses may fail in a row, and the time after which there is one more. A name has fewer than the five
    /// at which directories often lock an account. An address has more, since it may be a whole office's.
    fn allowance(&self) -> (u32, Duration) {
        match self {
            Self::Name(_) => (4, Duration::from_secs(120)),
            Self::Peer(_) => (30, Duration::from_secs(10)),
        }
    }
}

/// When each guesser has its whole allowance again.
#[derive(Default)]
pub(crate) struct Guesses(Mutex<HashMap<Guesser, Instant>>);

impl Guesses {
    /// Counts a guess before it is checked, so that many at once count too. The error is how long to wait.
    pub fn take(&self, guesser: &Guesser, now: Instant) -> Result<(), Duration> {
        let (count, pause) = guesser.allowance();
        let mut kept = self.0.lock();
        if kept.len() >= MAX_KEPT && !kept.contains_key(guesser) {
            kept.retain(|_, whole_at| *whole_at > now);
            if kept.len() >= MAX_KEPT {
                return Err(pause);
            }
        }
        let whole_at = kept.entry(guesser.clone()).or_insert(now);
        let owed = whole_at.saturating_duration_since(now) + pause;
        if let Some(wait) = owed.checked_sub(pause * count).filter(|wait| !wait.is_zero()) {
            return Err(wait);
        }
        *whole_at = now + owed;
        Ok(())
    }

    /// Takes back a guess that was right, or was never checked.
    pub fn give_back(&self, guesser: &Guesser) {
        if let Some(whole_at) = self.0.lock().get_mut(guesser) {
            *whole_at = whole_at.checked_sub(guesser.allowance().1).unwrap_or(*whole_at);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn after_four_wrong_guesses_a_name_gets_one_every_two_minutes() {
        let (guesses, ann, start) = (Guesses::default(), Guesser::Name("ann".into()), Instant::now());
        let at = |seconds| guesses.take(&ann, start + Duration::from_secs(seconds)).map_err(|wait| wait.as_secs());
        assert_eq!(
            [0, 0, 0, 0, 0, 100, 120, 120].map(at),
            [Ok(()), Ok(()), Ok(()), Ok(()), Err(120), Err(20), Ok(()), Err(120)]
        );
        guesses.give_back(&ann);
        assert_eq!(at(120), Ok(()));
    }
}
