//! The state file's bytes: a magic word, the format, postcard, and a CRC-32 of all that.

use hustings_core::{MemberId, Stored};

const MAGIC: &[u8] = b"hustings";
pub const FORMAT: u8 = 1;

/// Why some bytes are no state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    Corrupt,
    Newer(u8),
}

pub fn encode(id: MemberId, stored: &Stored) -> Vec<u8> {
    let mut bytes = postcard::to_extend(&(id, stored), [MAGIC, &[FORMAT]].concat())
        .expect("state can be written to memory");
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

pub fn decode(bytes: &[u8]) -> Result<(MemberId, Stored), Flaw> {
    let (checked, sum) = bytes.split_last_chunk().ok_or(Flaw::Corrupt)?;
    match checked.strip_prefix(MAGIC) {
        Some(&[format, ..]) if format > FORMAT => Err(Flaw::Newer(format)),
        Some([FORMAT, body @ ..]) if crc32fast::hash(checked) == u32::from_le_bytes(*sum) => {
            match postcard::take_from_bytes(body) {
                Ok((state, [])) => Ok(state),
                _ => Err(Flaw::Corrupt),
            }
        }
        _ => Err(Flaw::Corrupt),
    }
}
