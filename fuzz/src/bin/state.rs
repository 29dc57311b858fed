//! Any state file, even under a right checksum, is refused or is one that a node can start from.

#![no_main]

#[path = "../../../crates/hustings/src/store/format.rs"]
mod format;

use hustings_core::{Boot, Instant, Listing, Node, Settings};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = format::decode(bytes);
    let Some((checked, _)) = bytes.split_last_chunk::<4>() else { return };
    let file = [checked, &crc32fast::hash(checked).to_le_bytes()].concat();
    let Ok((id, stored)) = format::decode(&file) else { return };
    assert_eq!(format::decode(&format::encode(id, &stored)), Ok((id, stored)));

    let settings = Settings::new(id, vec![Listing::new(id)]);
    let mut node = Node::new(Instant(0), settings, Some(stored), Boot(1)).unwrap();
    for _ in 0..20 {
        let now = node.poll_timeout().unwrap();
        node.handle_stored(now, true);
        assert_eq!(node.status(now).id, id);
    }
});
