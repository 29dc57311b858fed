//! A Lease object, read and written as client-go's elector does.
//!
//! It stays plain JSON, so that a write keeps every field that others have set.

use std::time::Duration;

use hustings_core::{Instant, Term, Timing};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::access::text;
use crate::arbiter::net::{Fault, Result};
use crate::arbiter::record::{Holder, Notice, Record, decode, encode, identity, seconds};

pub const RECORD: &str = "hustings/record";
pub const NOTICE: &str = "hustings/leader";
pub const CARD: &str = "hustings/member";

#[derive(Clone, Debug)]
pub struct Lease(pub Value);

impl Lease {
    pub fn named(name: &str) -> Self {
        Self(
            json!({ "apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": { "name": name } }),
        )
    }

    pub fn note<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        decode(text(&self.0["metadata"]["annotations"], key)?)
    }

    pub fn annotate(&mut self, key: &str, value: &impl serde::Serialize) {
        self.0["metadata"]["annotations"][key] = encode(value).into();
    }

    pub fn version(&self) -> &str {
        text(&self.0["metadata"], "resourceVersion").unwrap_or_default()
    }

    /// A4: versions count all writes to the API server, so they rise across a deletion.
    pub fn next_term(&self) -> Result<Term> {
        let version = self.version().parse().map_err(|_| {
            Fault::new("this API server's resource versions are not numbers, so terms could fall")
        });
        Ok(Term(version?).plus(1))
    }

    fn holder_name(&self) -> &str {
        text(&self.0["spec"], "holderIdentity").unwrap_or_default()
    }

    /// The record, if its leader is still named as the holder.
    pub fn held(&self) -> Option<Record> {
        let holds =
            |record: &Record| identity(record.ticket.id, record.ticket.boot) == self.holder_name();
        self.note(RECORD).filter(holds)
    }

    pub fn holder(&self) -> Holder {
        let posted =
            |notice: &Notice| self.held().is_some_and(|record| record.ticket == notice.ticket);
        self.note(NOTICE)
            .filter(posted)
            .map_or_else(|| Holder::unannounced(self.holder_name()), Holder::Member)
    }

    pub fn duration(&self) -> Duration {
        Duration::from_secs(self.0["spec"]["leaseDurationSeconds"].as_u64().unwrap_or_default())
    }

    /// How long after its last change the seat is free.
    pub fn life(&self) -> Duration {
        match self.held() {
            Some(record) => record.hold(),
            None if self.holder_name().is_empty() => Duration::ZERO,
            None => self.duration(),
        }
    }

    /// Coordinated leader election picks holders by rules that are not ours.
    pub fn check_uncoordinated(&self) -> Result<()> {
        match ["strategy", "preferredHolder"]
            .into_iter()
            .find(|key| text(&self.0["spec"], key).is_some())
        {
            Some(key) => Err(Fault(format!(
                "the Lease sets `{key}`, which hustings cannot honour; use another name"
            ))),
            None => Ok(()),
        }
    }

    pub fn renew(&mut self) {
        self.0["spec"]["renewTime"] = format!("{:.6}", Timestamp::now()).into();
    }

    pub fn give_to(&mut self, name: &str, seconds: u32) {
        self.renew();
        let spec = &mut self.0["spec"];
        spec["holderIdentity"] = name.into();
        spec["leaseDurationSeconds"] = seconds.into();
        spec["acquireTime"] = spec["renewTime"].clone();
    }

    pub fn take(&mut self, record: &Record) {
        let name = identity(record.ticket.id, record.ticket.boot);
        if name != self.holder_name() {
            let count = self.0["spec"]["leaseTransitions"].as_i64().map_or(0, |count| count + 1);
            self.0["spec"]["leaseTransitions"] = i32::try_from(count).unwrap_or_default().into();
        }
        self.give_to(&name, 0);
        self.declare(record);
    }

    pub fn declare(&mut self, record: &Record) {
        // client-go sees a renewal only when the whole second changes, so it is told one more.
        self.0["spec"]["leaseDurationSeconds"] = seconds(record.hold()).saturating_add(1).into();
        self.annotate(RECORD, record);
    }

    /// Whether `next` takes the seat from another program that has not let go of it.
    fn is_taken_from_stranger(&self, next: Option<&Self>) -> bool {
        let in_order = |next: &Self| {
            // client-go lets go by naming no holder for one second. A member has done the waiting.
            let released = next.holder_name().is_empty() && next.duration().as_secs() <= 1;
            next.0["metadata"]["uid"] == self.0["metadata"]["uid"]
                && (next.holder_name() == self.holder_name() || released || next.held().is_some())
        };
        matches!(self.holder(), Holder::Stranger(_)) && !next.is_some_and(in_order)
    }
}

/// A Lease, or its absence, and since when it has been so on this host's clock.
///
/// The times written in a Lease are another host's, and are never compared with ours.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub lease: Option<Lease>,
    pub since: Instant,
    /// Until then a program may still lead whose Lease was deleted, cleared or overwritten (A3).
    pub owed_until: Instant,
}

impl Sighting {
    pub fn after(earlier: Option<&Self>, lease: Option<Lease>, now: Instant) -> Self {
        fn gist(lease: Option<&Lease>) -> Option<(&Value, &Value)> {
            lease.map(|lease| (&lease.0["metadata"]["uid"], &lease.0["spec"]))
        }
        let same = earlier.filter(|earlier| gist(earlier.lease.as_ref()) == gist(lease.as_ref()));
        let ousted = earlier.and_then(|earlier| earlier.lease.as_ref());
        let ousted = ousted.filter(|ousted| ousted.is_taken_from_stranger(lease.as_ref()));
        // Its last renewal may have gone unseen, so its time counts from now.
        let owed = ousted.map_or_default(|ousted| now + Timing::beyond(ousted.duration()));
        let owed_until = owed.max(earlier.map_or_default(|earlier| earlier.owed_until));
        Self { since: same.map_or(now, |earlier| earlier.since), lease, owed_until }
    }

    pub fn life(&self) -> Duration {
        self.lease.as_ref().map_or_default(Lease::life)
    }

    pub fn free_at(&self) -> Instant {
        self.since + Timing::beyond(self.life())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn foreign(spec: &Value) -> Lease {
        Lease(json!({ "metadata": { "uid": "a", "resourceVersion": "7" }, "spec": spec }))
    }

    #[test]
    fn a_coordinated_lease_is_refused() {
        for key in ["strategy", "preferredHolder"] {
            let fault = foreign(&json!({ key: "x" })).check_uncoordinated().unwrap_err();
            assert!(fault.0.contains(key));
        }
        assert!(foreign(&json!({ "holderIdentity": "x" })).check_uncoordinated().is_ok());
    }

    #[test]
    fn a_holder_is_timed_from_its_last_change_and_never_by_its_own_clock() {
        let renewed = |time| {
            Some(foreign(
                &json!({ "holderIdentity": "x", "leaseDurationSeconds": 15, "renewTime": time }),
            ))
        };
        let at = |seconds| Instant::from(Duration::from_secs(seconds));
        let first = Sighting::after(None, renewed("1999-01-01T00:00:00.000000Z"), at(100));
        let same = Sighting::after(Some(&first), first.lease.clone(), at(110));
        let stepped_back =
            Sighting::after(Some(&same), renewed("1998-01-01T00:00:00.000000Z"), at(111));
        let life = Timing::beyond(Duration::from_secs(15));
        assert_eq!((same.free_at(), stepped_back.free_at()), (at(100) + life, at(111) + life));
    }

    #[test]
    fn a_holder_that_is_ousted_is_waited_out_and_one_that_lets_go_is_not() {
        let held = |name, seconds| {
            Some(foreign(&json!({ "holderIdentity": name, "leaseDurationSeconds": seconds })))
        };
        let (now, first) = (Instant(7), Sighting::after(None, held("x", 137), Instant(0)));
        let mut made_again = held("", 1);
        made_again.as_mut().unwrap().0["metadata"]["uid"] = "b".into();
        for next in [None, made_again, held("", 137), held("y", 2)] {
            let next = Sighting::after(Some(&first), next, now);
            let later = Sighting::after(Some(&next), held("", 1), now);
            assert!(later.owed_until >= now + Duration::from_secs(137), "{next:?}");
        }
        for next in [held("", 1), held("x", 15)] {
            assert_eq!(Sighting::after(Some(&first), next, now).owed_until, Instant(0));
        }
    }
}
