//! The state file, whole and damaged.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::Duration;

use hustings_core::{Stamp, Term, Voters};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const ID: MemberId = MemberId(2);
/// Every later version must read this.
const FORMAT_1: &[u8] = include_bytes!("../../tests/fixtures/state-format-1");

fn state(ceiling: u64) -> Stored {
    Stored {
        ceiling: Term(ceiling),
        lease: Duration::from_millis(1500),
        stop_time: Duration::from_secs(10),
        voters: Voters::new([1, 2, 300].map(MemberId), Stamp { term: Term(7), step: 1 }).unwrap(),
        paused: true,
        roster: Some(hustings_core::Roster([1, 2, 3, 4, 5, 6, 7, 8])),
    }
}

fn open(folder: &Path) -> Result<Store, Error> {
    Store::open(folder, ID, &Arc::new(Waker::new().unwrap()))
}

fn write(store: &mut Store, stored: Stored) -> io::Result<()> {
    store.write(stored);
    testkit::wait_for("the write ends", || store.poll())
}

#[test]
fn format_1_is_read_and_written() {
    assert_eq!(format::decode(FORMAT_1), Ok((ID, state(2000))));
    assert_eq!(format::encode(ID, &state(2000)), FORMAT_1);
}

#[test]
fn a_file_that_cannot_be_used_is_refused_and_left_alone() {
    let newer = [b"hustings\x02", &FORMAT_1[9..]].concat();
    let cases = [
        (Vec::new(), "corrupt"),
        (FORMAT_1[..20].to_vec(), "corrupt"),
        (newer, "newer format 2"),
        (format::encode(MemberId(3), &state(1)), "belongs to member 3"),
    ];
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(open(folder.path()).unwrap().synced(), None);
    let path = folder.path().join("2/state");
    for (bytes, words) in cases {
        fs::write(&path, &bytes).unwrap();
        let error = open(folder.path()).err().unwrap().to_string();
        assert!(error.contains(words) && error.contains(path.to_str().unwrap()), "{error}");
        assert_eq!(fs::read(&path).unwrap(), bytes);
    }
}

#[test]
fn a_torn_draft_is_ignored_and_written_over() {
    let folder = tempfile::tempdir().unwrap();
    write(&mut open(folder.path()).unwrap(), state(0)).unwrap();
    for (draft, old) in [&[][..], &FORMAT_1[..20], &FORMAT_1.repeat(2)].into_iter().zip(0..) {
        fs::write(folder.path().join("2/state.new"), draft).unwrap();
        let mut store = open(folder.path()).unwrap();
        assert_eq!(store.synced(), Some(state(old)));
        write(&mut store, state(old + 1)).unwrap();
    }
    assert_eq!(open(folder.path()).unwrap().synced(), Some(state(3)));
}

/// The test runs itself as the writer, under strace, which kills it as it enters a system call.
#[test]
fn a_crash_at_each_step_of_a_write_leaves_the_state_whole() {
    const FOLDER: &str = "STATE_TO_WRITE";
    if let Some(folder) = std::env::var_os(FOLDER) {
        return write(&mut open(folder.as_ref()).unwrap(), state(2)).unwrap();
    }
    testkit::require!(testkit::has_tools(&["strace"]));
    let steps = [
        ("openat", "2/state.new", false),
        ("write", "2/state.new", false),
        ("fsync", "2/state.new", false),
        ("/^rename", "2/state.new", false),
        ("fsync", "2", true),
    ];
    let cases = steps.into_iter().flat_map(|step| [(step, None), (step, Some(state(1)))]);
    for ((call, file, landed), old) in cases {
        let folder = tempfile::tempdir().unwrap();
        let mut store = open(folder.path()).unwrap();
        if let Some(old) = old {
            write(&mut store, old).unwrap();
        }
        drop(store);
        let writer = Command::new("strace")
            .args(["-f", "-e", &format!("inject={call}:signal=KILL"), "-P"])
            .args([folder.path().join(file), std::env::current_exe().unwrap()])
            .arg("a_crash_at_each_step")
            .env(FOLDER, folder.path())
            .output()
            .unwrap();
        assert_eq!(writer.status.signal(), Some(9), "{call} on {file}: {writer:?}");
        let left = if landed { Some(state(2)) } else { old };
        assert_eq!(open(folder.path()).unwrap().synced(), left, "{call} on {file}");
    }
}

#[test]
fn a_folder_that_somebody_else_has_just_made_is_synced_on_its_first_use_only() {
    const FOLDER: &str = "STATE_TO_OPEN";
    if let Some(folder) = std::env::var_os(FOLDER) {
        return drop(open(folder.as_ref()).unwrap());
    }
    testkit::require!(testkit::has_tools(&["strace"]));
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("new");
    fs::create_dir_all(folder.join("2")).unwrap();
    let synced = || {
        let opener = Command::new("strace")
            .args(["-f", "-y", "-e", "trace=fsync"])
            .arg(std::env::current_exe().unwrap())
            .arg("a_folder_that_somebody_else")
            .env(FOLDER, &folder)
            .output()
            .unwrap();
        let trace = String::from_utf8_lossy_owned(opener.stderr);
        [&folder, root.path()].map(|parent| trace.contains(&format!("<{}>", parent.display())))
    };
    assert_eq!([synced(), synced()], [[true; 2], [false; 2]]);
}

#[test]
fn a_failed_write_is_told_and_leaves_the_old_state() {
    let folder = tempfile::tempdir().unwrap();
    let mut store = open(folder.path()).unwrap();
    write(&mut store, state(1)).unwrap();
    fs::create_dir(folder.path().join("2/state.new")).unwrap();
    assert!(write(&mut store, state(2)).is_err());
    assert_eq!(folder.path().join("2/state").metadata().unwrap().mode() & 0o777, 0o600);
    assert_eq!(store.synced(), Some(state(1)));
    drop(store);
    assert_eq!(open(folder.path()).unwrap().synced(), Some(state(1)));
}

#[test]
fn no_damage_to_one_byte_and_no_cut_passes() {
    for at in 0..FORMAT_1.len() {
        assert!(format::decode(&FORMAT_1[..at]).is_err());
        for flip in 1..=u8::MAX {
            let mut bytes = FORMAT_1.to_vec();
            bytes[at] ^= flip;
            assert!(format::decode(&bytes).is_err());
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

    #[test]
    fn any_state_comes_back(id: u32, ceiling: u64, lease: u64, roster: Option<[u8; 8]>, ids in prop::collection::vec(any::<u32>(), 1..10)) {
        let voters = Voters::new(ids.into_iter().map(MemberId), Stamp::default()).unwrap();
        let roster = roster.map(hustings_core::Roster);
        let stored = Stored { lease: Duration::from_nanos(lease), voters, roster, ..state(ceiling) };
        prop_assert_eq!(format::decode(&format::encode(MemberId(id), &stored)), Ok((MemberId(id), stored)));
    }

    #[test]
    fn any_body_under_a_right_checksum_is_refused_or_is_a_sound_state(at in 9..FORMAT_1.len() - 4, byte: u8) {
        let mut bytes = FORMAT_1[..FORMAT_1.len() - 4].to_vec();
        bytes[at] = byte;
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        if let Ok((id, stored)) = format::decode(&bytes) {
            prop_assert_eq!(format::decode(&format::encode(id, &stored)), Ok((id, stored)));
            prop_assert!(!stored.voters.ids().is_empty());
        }
    }
}
