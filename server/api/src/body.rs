//! Reads a request's body within limits, so that neither one request nor many at once can use up the memory.

use std::cell::Cell;
use std::sync::Arc;

use axum::body::{Body, HttpBody};
use http_body_util::BodyExt;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use ymem_model::{Code, Refusal, Result};

/// Room for two texts of the largest `max_create_chars`, escaped.
pub(crate) const MAX_BODY_BYTES: usize = 16 << 20;
/// The most JSON values in a request. Each takes a hundred bytes or more once parsed, however short its text.
const MAX_VALUES: usize = 2000;
/// What all requests together may hold, beyond `FREE_BYTES` each.
const SHARED_BYTES: usize = 2 * MAX_BODY_BYTES;
/// Each request gets this much outside the shared budget, so that large requests cannot block ordinary ones.
const FREE_BYTES: usize = 384 << 10;

pub(crate) struct BodyBudget(Arc<Semaphore>);

/// A body's share of the budget, which it has until the last copy of this is dropped.
#[derive(Clone)]
pub(crate) struct Reservation(#[allow(dead_code, reason = "only held")] Arc<Vec<OwnedSemaphorePermit>>);

impl Default for BodyBudget {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(SHARED_BYTES)))
    }
}

pub(crate) fn too_large() -> Refusal {
    Refusal::new(Code::TooLarge, "the request is over 16 MB; send the text in parts")
}

impl BodyBudget {
    /// Only bytes that have arrived count, so a client gains nothing by announcing a large body and sending it slowly.
    pub async fn read(&self, mut body: Body) -> Result<(Vec<u8>, Reservation)> {
        let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
        if announced > MAX_BODY_BYTES {
            return Err(too_large());
        }
        // `None` once the budget has run out. The rest is still read, so that the client gets to hear the refusal.
        let mut kept = Some((Vec::with_capacity(announced.min(FREE_BYTES)), Vec::new()));
        let mut length = 0;
        while let Some(frame) = body.frame().await {
            let cut_short = |_| Refusal::new(Code::InvalidArgument, "the request's body was cut short; send it again");
            let Ok(data) = frame.map_err(cut_short)?.into_data() else { continue };
            length += data.len();
            if length > MAX_BODY_BYTES {
                return Err(too_large());
            }
            let charge = data.len().min(length.saturating_sub(FREE_BYTES)) as u32;
            kept = kept.and_then(|(mut bytes, mut permits): (Vec<u8>, Vec<OwnedSemaphorePermit>)| {
                let permit = self.0.clone().try_acquire_many_owned(charge).ok()?;
                match permits.first_mut() {
                    Some(held) => held.merge(permit),
                    None => permits.push(permit),
                }
                bytes.extend_from_slice(&data);
                Some((bytes, permits))
            });
        }
        let busy = || Refusal::new(Code::Busy, "the server is reading other large requests; try again in a second");
        let (bytes, permits) = kept.ok_or_else(busy)?;
        check_values(&bytes)?;
        Ok((bytes, Reservation(Arc::new(permits))))
    }
}

/// Refuses JSON with too many values. Invalid JSON passes, since the route's parser then gives a better error.
fn check_values(json: &[u8]) -> Result<()> {
    let count = Cell::new(0);
    if json.len() > MAX_VALUES {
        let _ = Counter(&count).deserialize(&mut serde_json::Deserializer::from_slice(json));
    }
    if count.get() <= MAX_VALUES {
        return Ok(());
    }
    Err(Refusal::new(Code::TooLarge, format!("the request has over {MAX_VALUES} JSON values; send shorter lists")))
}

/// Counts values without keeping them, and stops at the first one past the limit.
#[derive(Clone, Copy)]
struct Counter<'a>(&'a Cell<usize>);

impl<'de> DeserializeSeed<'de> for Counter<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> std::result::Result<(), D::Error> {
        self.0.set(self.0.get() + 1);
        if self.0.get() > MAX_VALUES {
            return Err(de::Error::custom("too many values"));
        }
        deserializer.deserialize_any(self)
    }
}

/// Defines visits that accept a single value.
macro_rules! accept {
    ($($visit:ident($($kind:ty)?)),*) => {
        $(fn $visit<E>(self $(, _: $kind)?) -> std::result::Result<(), E> {
            Ok(())
        })*
    };
}

impl<'de> Visitor<'de> for Counter<'_> {
    type Value = ();

    accept!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("JSON")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> std::result::Result<(), A::Error> {
        while items.next_element_seed(self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> std::result::Result<(), A::Error> {
        while fields.next_key::<IgnoredAny>()?.is_some() {
            fields.next_value_seed(self)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn large_bodies_share_one_budget_and_small_ones_need_none_of_it() {
        let budget = BodyBudget::default();
        let read = async |length| budget.read(Body::from(vec![b' '; length])).await.map_err(|refusal| refusal.code);
        let held = [read(MAX_BODY_BYTES).await.unwrap(), read(MAX_BODY_BYTES).await.unwrap()];
        assert_eq!(read(MAX_BODY_BYTES).await.err(), Some(Code::Busy));
        assert!(read(FREE_BYTES).await.is_ok());
        drop(held);
        assert!(read(MAX_BODY_BYTES).await.is_ok());
    }
}
