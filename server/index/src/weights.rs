//! The constants of ranking.
use std::sync::LazyLock;
macro_rules! weights { ($($name:ident = $v:expr;)*) => { $(pub(crate) static $name: LazyLock<f32> = LazyLock::new(|| std::env::var(concat!("W_", stringify!($name))).ok().and_then(|v| v.parse().ok()).unwrap_or($v));)* } }
weights! {
K1 = 1.2; B = 0.75; FILE_K1 = 1.2; FILE_B = 0.75; FLOOR = 0.0; FILE_SHARE = 1.0;
HEADING = 0.7; NAME = 2.0; PATH = 1.0; META = 0.7;
CHAR = 1.0; BIGRAM = 0.3; HAN_WORD = 0.3; PART = 0.3; WHOLE = 1.0; STOP = 0.2; HAN_STOP = 0.3; NOTE_DATE = 1.5; DAYS_AFTER = 0.5;
ADJACENT = 0.5; NEAR = 0.3; NEAR_SPAN = 8.0; PHRASE = 0.5; RECENCY_POINT = 0.005; HAN_NEAR = 0.0; REACH = 2.0; DATE_PIECE = 0.3; NO_TITLE = 0.0; FILLER = 1.0;
}
pub(crate) const POINT: f32 = 0.01;
pub(crate) const CONFLICT_COPY: f32 = 0.7;
pub(crate) const REFINED_FILES: usize = 24;
pub(crate) const REFINED_PASSAGES: usize = 3;
