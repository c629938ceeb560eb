//! The parts of ranking that need no index: its constants, a score, what a root and its leaves exchange, keeping the
//! best matches, and sharing the cores. Internal to ymem: no stable API.

pub mod collector;
pub mod executor;
pub mod facets;
pub mod leaf;
pub mod score;
pub mod weights;
