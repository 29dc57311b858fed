//! The credential on requests that change something.
//!
//! A member gives out a challenge, and takes one request whose proof is derived from the key, that
//! challenge, its own id and the request's target. So a proof that is overheard, or given to a
//! program that sits on the member's port, is good for nothing else and for no second time.

use std::io;

use hustings_core::{Key, MemberId};
use subtle::ConstantTimeEq;

const SCHEME: &str = "Hustings";

/// The `Authorization` header that answers a `WWW-Authenticate` header.
pub(crate) fn proof(key: &Key, challenge: &str, member: MemberId, target: &str) -> String {
    let secret = key.derive(&format!("api\n{challenge}\n{member}\n{target}"));
    format!("{SCHEME} {}", hex::encode(*secret))
}

/// A member's side of the credential.
#[derive(Debug)]
pub struct Gate {
    member: MemberId,
    number: u128,
}

impl Gate {
    /// Makes a gate with a random challenge.
    ///
    /// # Errors
    /// If the kernel gives no random bytes.
    pub fn new(member: MemberId) -> io::Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self { member, number: u128::from_le_bytes(bytes) })
    }

    /// The `WWW-Authenticate` header.
    #[must_use]
    pub fn challenge(&self) -> String {
        format!("{SCHEME} challenge={:032x}", self.number)
    }

    /// Whether `offered` is the proof, under any of `keys`, for a POST to `target`, which is a
    /// path with its query. If so, the challenge changes.
    pub fn admit<'a>(
        &mut self,
        keys: impl IntoIterator<Item = &'a Key>,
        target: &str,
        offered: &[u8],
    ) -> bool {
        let challenge = self.challenge();
        let fits = |key| proof(key, &challenge, self.member, target).as_bytes().ct_eq(offered);
        let admitted = keys.into_iter().any(|key| fits(key).into());
        self.number = self.number.wrapping_add(admitted.into());
        admitted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proof_serves_one_request_to_one_member_once() {
        let keys = [Key::new([1; 32]), Key::new([2; 32])];
        let mut gate = Gate::new(MemberId(1)).unwrap();
        let challenge = gate.challenge();
        let mut admits = |key, member, target| {
            let offered = proof(key, &challenge, MemberId(member), target);
            gate.admit(&keys, "/pause", offered.as_bytes())
        };
        let foreign = Key::new([3; 32]);
        assert!(!admits(&foreign, 1, "/pause"));
        assert!(!admits(&keys[0], 2, "/pause"));
        assert!(!admits(&keys[0], 1, "/resume"));
        assert!(admits(&keys[1], 1, "/pause"));
        assert!(!admits(&keys[1], 1, "/pause"));
    }
}
