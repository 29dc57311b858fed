use std::time::Duration;

use hustings_core::{Algorithm, Listing, MemberId, Role, Settings, SettingsError, Timing};

fn cluster(roles: &[(Role, u32)]) -> Settings {
    let roles = roles.iter().flat_map(|&(role, count)| (0..count).map(move |_| role));
    let members = roles.zip(1..).map(|(role, id)| Listing { role, ..Listing::new(MemberId(id)) });
    Settings::new(MemberId(1), members.collect())
}

#[test]
fn each_limit_is_enforced_just_past_its_edge() {
    assert_eq!(cluster(&[(Role::Full, 9), (Role::Contender, 91)]).check(), Ok(()));
    assert_eq!(cluster(&[(Role::Full, 10)]).check(), Err(SettingsError::TooManyVoters(10)));
    assert_eq!(
        cluster(&[(Role::Full, 9), (Role::Contender, 92)]).check(),
        Err(SettingsError::TooManyMembers(101))
    );
    assert_eq!(cluster(&[(Role::Contender, 3)]).check(), Err(SettingsError::NoVoter));
    assert_eq!(cluster(&[(Role::Witness, 3)]).check(), Err(SettingsError::NoContender));

    let leased =
        |lease| Settings { timing: Timing::new(lease), ..cluster(&[(Role::Full, 3)]) }.check();
    assert_eq!(leased(Timing::MIN_LEASE), Ok(()));
    assert_eq!(
        leased(Timing::MIN_LEASE.saturating_sub(Duration::from_millis(1))),
        Err(SettingsError::Lease)
    );
}

#[test]
fn an_algorithm_is_known_however_it_is_typed() {
    for name in ["chang-roberts", "Chang Roberts", " CHANG_ROBERTS ", "ChangRoberts"] {
        assert_eq!(name.parse(), Ok(Algorithm::ChangRoberts));
    }
    assert!("raft".parse::<Algorithm>().is_err());
}
