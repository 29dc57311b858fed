//! The body of `POST /message`: sealed packets, each after its length in two big-endian bytes.

use hustings_core::MAX_PACKET;

/// The most packets in one body.
pub const MAX_BATCH: usize = 32;
/// The most bytes in the body of a `POST /message`.
pub const MAX_BODY: usize = MAX_BATCH * (2 + MAX_PACKET);

#[cfg(any(test, feature = "http"))]
pub fn frame(packets: &[Vec<u8>]) -> Vec<u8> {
    let mut body = Vec::new();
    for packet in packets {
        body.extend(u16::try_from(packet.len()).unwrap_or_default().to_be_bytes());
        body.extend(packet);
    }
    body
}

/// What is malformed comes out as one empty packet, to be counted as junk.
pub fn unframe(body: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut left = Some(body);
    let next = move || {
        let whole = left
            .take()?
            .split_first_chunk()
            .and_then(|(length, rest)| rest.split_at_checked(u16::from_be_bytes(*length).into()));
        let sound = whole.filter(|(packet, _)| (1..=MAX_PACKET).contains(&packet.len()));
        let (packet, rest) = sound.unwrap_or_default();
        left = Some(rest).filter(|rest| !rest.is_empty());
        Some(packet)
    };
    std::iter::from_fn(next).take(MAX_BATCH)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packets_come_back_whole_and_a_cut_one_is_junk() {
        let packets = [vec![1; MAX_PACKET], vec![2]];
        let body = frame(&packets);
        assert_eq!(unframe(&body).collect::<Vec<_>>(), packets);
        let lengths = |body: &[u8]| unframe(body).map(<[u8]>::len).collect::<Vec<_>>();
        assert_eq!(lengths(&body[..body.len() - 1]), [MAX_PACKET, 0]);
        assert_eq!(lengths(&[]), [0]);
        assert_eq!(lengths(&vec![0; MAX_BODY]), [0]);
    }
}
