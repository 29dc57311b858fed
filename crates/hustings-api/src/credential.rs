//! The credential on requests that change something.
//!
//! A member gives out a challenge, and takes one request whose proof is derived from the key, that
//! challenge, its own id and the request's target. So a proof that is overheard, or given to a
//! program that sits on the member's port, is good for nothing else and for no second time.
//! Nobody can foresee a challenge, and each expires, so no proof can be laid up for later.

use std::io;
use std::time::Duration;

use hustings_core::{Instant, Key, MemberId};
use subtle::ConstantTimeEq;

const SCHEME: &str = "Hustings";
/// How long a challenge can be answered.
const LIFETIME: Duration = Duration::from_mins(1);

/// The `Authorization` header that answers a `WWW-Authenticate` header.
pub(crate) fn proof(key: &Key, challenge: &str, member: MemberId, target: &str) -> String {
    let secret = key.derive(&format!("api\n{challenge}\n{member}\n{target}"));
    format!("{SCHEME} {}", hex::encode(*secret))
}

/// A member's side of the credential.
#[derive(Debug)]
pub struct Gate {
    member: MemberId,
    entropy: Key,
    /// When the challenge in force expires. No two expire at the same instant.
    expiry: Instant,
}

impl Gate {
    /// Makes a gate.
    ///
    /// # Errors
    /// If the kernel gives no random bytes.
    pub fn new(member: MemberId) -> io::Result<Self> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self { member, entropy: Key::new(bytes), expiry: Instant::default() })
    }

    /// The `WWW-Authenticate` header.
    pub fn challenge(&mut self, now: Instant) -> String {
        if now >= self.expiry {
            self.renew(now);
        }
        let bytes = self.entropy.derive(&self.expiry.0.to_string());
        format!("{SCHEME} challenge={}", hex::encode(&bytes[..16]))
    }

    /// Whether `offered` is the proof, under any of `keys`, for a POST to `target`, which is a
    /// path with its query. If so, the challenge changes.
    pub fn admit<'a>(
        &mut self,
        now: Instant,
        keys: impl IntoIterator<Item = &'a Key>,
        target: &str,
        offered: &[u8],
    ) -> bool {
        let challenge = self.challenge(now);
        let fits = |key| proof(key, &challenge, self.member, target).as_bytes().ct_eq(offered);
        let admitted = keys.into_iter().any(|key| fits(key).into());
        if admitted {
            self.renew(now);
        }
        admitted
    }

    fn renew(&mut self, now: Instant) {
        self.expiry = (now + LIFETIME).max(self.expiry + Duration::from_nanos(1));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proof_serves_one_request_to_one_member_once() {
        let keys = [Key::new([1; 32]), Key::new([2; 32])];
        let mut gate = Gate::new(MemberId(1)).unwrap();
        let challenge = gate.challenge(Instant(0));
        let mut admits = |key, member, target| {
            let offered = proof(key, &challenge, MemberId(member), target);
            gate.admit(Instant(0), &keys, "/pause", offered.as_bytes())
        };
        let foreign = Key::new([3; 32]);
        assert!(!admits(&foreign, 1, "/pause"));
        assert!(!admits(&keys[0], 2, "/pause"));
        assert!(!admits(&keys[0], 1, "/resume"));
        assert!(admits(&keys[1], 1, "/pause"));
        assert!(!admits(&keys[1], 1, "/pause"));
    }

    #[test]
    fn a_proof_that_is_held_back_expires() {
        for (delay, admitted) in [(59, true), (60, false)] {
            let (key, mut gate) = (Key::new([1; 32]), Gate::new(MemberId(1)).unwrap());
            let offered = proof(&key, &gate.challenge(Instant(0)), MemberId(1), "/pause");
            let now = Duration::from_secs(delay).into();
            assert_eq!(gate.admit(now, [&key], "/pause", offered.as_bytes()), admitted);
        }
    }
}
