//! Any body of `POST /message`, as a stranger would send it and as a holder of the key would.

#![no_main]

#[path = "../../../crates/hustings/src/link/frame.rs"]
#[expect(dead_code, reason = "only the parser is used")]
mod frame;

use chacha20poly1305::{AeadInOut, KeyInit, XChaCha20Poly1305};
use hustings_core::{Dropped, Instant, Key, MemberId, Message, Sealer};

const NOW: Instant = Instant(0);

/// Member 2, and the version and stream on which it has come to hear member 1.
fn introduced(key: &Key) -> (Sealer, Vec<u8>) {
    let [mut one, mut two] = [1, 2].map(|id| Sealer::new(MemberId(id.into()), key, &[], [id; 32]));
    let opening = one.seal(MemberId(2), &[]).0;
    let Err(Dropped::Unproven { hello: Some(hello), .. }) = two.open(NOW, &opening) else {
        panic!("the opening was not answered");
    };
    one.open(NOW, &hello).unwrap();
    two.open(NOW, &one.seal(MemberId(2), &[]).0).unwrap();
    (two, opening[..17].to_vec())
}

/// The first byte picks the stream, the next eight are the counter, and the rest is sealed.
fn seal(key: &Key, head: &[u8], bytes: &[u8]) -> Option<Vec<u8>> {
    let (&[stream, ref counter @ ..], plain) = bytes.split_first_chunk::<9>()?;
    let (mut head, mut body) = ([head, counter].concat(), plain.to_vec());
    head[1] ^= stream / 128;
    let cipher = XChaCha20Poly1305::new((&*key.derive("wire")).into());
    let nonce = head[1..].try_into().ok()?;
    let tag = cipher.encrypt_inout_detached(nonce, &head[..1], body.as_mut_slice().into()).ok()?;
    Some([&head[..], &body, &tag].concat())
}

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let key = Key::new([1; 32]);
    let (mut sealer, head) = introduced(&key);
    for bytes in frame::unframe(body).chain([body]) {
        for packet in [Some(bytes.to_vec()), seal(&key, &head, bytes)].into_iter().flatten() {
            if sealer.open(NOW, &packet).is_ok()
                && let Ok(again) = sealer.open(NOW, &packet)
            {
                assert!(matches!(again.messages[..], [Message::Will(_)]), "{again:?} came twice");
            }
        }
    }
});
