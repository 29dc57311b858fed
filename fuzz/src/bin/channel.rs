//! Any message between node and warden is refused, or is one that can be sent again.

#![no_main]

#[path = "../../../crates/hustings-warden/src/channel/mod.rs"]
#[expect(dead_code, reason = "`News` uses the warden's own `as_json`")]
mod channel;

use std::fmt::Debug;

use channel::{Broken, Channel, LONGEST_MESSAGE, ToNode, ToWarden};
use hustings_warden::{News, Plan};
use serde::{Serialize, de::DeserializeOwned};

fn echo<T: Serialize + DeserializeOwned + PartialEq + Debug>(bytes: &[u8]) {
    let (near, far) = hustings_sys::process::socket_pair().unwrap();
    rustix::io::write(&near, bytes).unwrap();
    let [mut near, mut far] = [near, far].map(|socket| Channel::new(socket, LONGEST_MESSAGE));
    match far.receive::<T>() {
        Ok(message) => {
            far.send(message.as_ref().unwrap()).unwrap();
            assert_eq!(near.receive(), Ok(message));
        }
        Err(broken) => assert_eq!(broken == Broken::Closed, bytes.is_empty()),
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    echo::<ToWarden>(bytes);
    echo::<ToNode>(bytes);
});
