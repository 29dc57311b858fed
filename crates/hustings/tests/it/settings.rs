//! Settings files and key files, as people write them.

use std::fmt::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use hustings::{Algorithm, Config, ConfigError, KeySource, Keys, MemberId, Probe, Role, Warning};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const EVERY_KEY: &str = include_str!("../fixtures/every_key.toml");

fn parse(text: &str) -> Result<Config, ConfigError> {
    Config::parse(text, "/etc/my site/hustings.toml")
}

fn members(count: u32) -> String {
    (1..=count).fold(String::new(), |mut text, id| {
        writeln!(text, "[[member]]\nid = {id}\naddress = \"203.0.113.{id}\"").unwrap();
        text
    })
}

#[test]
fn every_key_is_read_and_paths_start_from_the_files_folder() {
    let config = parse(EVERY_KEY).unwrap();
    let ms = Duration::from_millis;
    assert_eq!(config.key, KeySource::File("/etc/my site/keys/my hustings.key".into()));
    assert_eq!(config.state_dir, Path::new("/var/lib/hustings"));
    assert_eq!((config.algorithm, config.drain), (Algorithm::ChangRoberts, ms(120_000)));
    let timing = config.timing;
    assert_eq!(
        [timing.lease, timing.heartbeat, timing.grace, timing.fence_delay],
        [500, 100, 1500, 10_000].map(ms)
    );
    assert_eq!(timing.preempt, None);

    let [one, two] = &config.members[..] else { panic!("two members") };
    assert_eq!((one.priority, one.addresses.len(), one.listen.len()), (-10, 2, 1));
    assert_eq!(one.api_for_others().to_string(), "db1.example:9000");
    let mut open = two.clone();
    open.api = hustings::Endpoint::parse_api("HTTP://0.0.0.0:9000/").unwrap();
    assert_eq!(open.api_for_others().port, 9000);
    assert_eq!((two.role, two.api.to_string().as_str()), (Role::Witness, "127.0.0.1:8080"));

    let health = config.health.unwrap();
    assert!(
        matches!(&health.probe, Probe::Http { endpoint, target } if endpoint.port == 8000 && target == "/ready?full=1")
    );
    assert_eq!(
        (health.interval, health.timeout, health.rise, health.fall),
        (ms(2000), ms(3000), 4, 5)
    );
    assert_eq!(config.hooks.promote.unwrap(), ["/etc/my site/bin/start", "--port", "5432"]);
    assert_eq!(config.hooks.demote.unwrap(), ["/bin/sh", "-c", "cd '/etc/my site'; stop && sync"]);
    assert_eq!((config.hooks.promote_timeout, config.hooks.demote_timeout), (ms(20_000), ms(4000)));
    assert_eq!((config.floating_ips[0].prefix, &*config.floating_ips[0].interface), (24, "eth0"));
    let fence = &config.fences[0];
    assert_eq!((&*fence.options["lanplus"], fence.retries, fence.monitor), ("1", 1, None));
    assert_eq!(fence.option_files["password"], Path::new("/etc/my site/bmc1.password"));
    assert_eq!(config.watchdog.unwrap().timeout, ms(8000));
}

#[test]
fn a_file_as_people_save_it_reads_as_the_clean_one() {
    let respellings = [
        ("\n", "\r\n"),
        ("key_file", "\u{feff}key_file"),
        (" = ", "\t=  "),
        ("\"\n", "\"  # a remark \n"),
        ("chang-roberts", "Chang Roberts"),
        ("\"500ms\"", "\" 500 MS \""),
        ("500ms", "0.5s"),
        ("\"2m\"", "'1 minute 60 seconds'"),
        ("never", "Never"),
        ("witness", "WITNESS"),
        ("db1.example:7400", "DB1.example"),
        ("[2001:db8::1]:7400", "[2001:DB8:0::1]"),
        ("[2001:db8::1]:7400", "2001:db8::1"),
        ("http://db2.example:8080", "HTTP://db2.example:8080/"),
        ("0.0.0.0:9000", "http://0.0.0.0:9000/"),
        ("state_dir", "State-Dir"),
        ("[[member]]", "[[Member]]"),
        ("[[floating_ip]]", "[floating_ip]"),
        ("id = 1", "id = \"1\""),
        ("\"5432\"", "5432"),
        ("lanplus = \"1\"", "lanplus = 1"),
        ("keys/my", "./keys/my"),
    ];
    let clean = parse(EVERY_KEY).unwrap();
    for (from, to) in respellings {
        assert!(EVERY_KEY.contains(from), "{from}");
        assert_eq!(parse(&EVERY_KEY.replace(from, to)).as_ref(), Ok(&clean), "{to:?}");
    }
}

#[test]
fn a_mistake_is_shown_with_its_line_and_its_mend() {
    let mistakes = [
        ("lease = \"500ms\"", "leese = \"500ms\"", "did you mean `lease`?"),
        ("key_file", "```toml\nkey_file", "pasted"),
        ("\"500ms\"", "5", "write \"5s\" or \"5ms\""),
        ("\"500ms\"", "\"5\"", "has no unit"),
        ("\"500ms\"", "500ms", "double quotes"),
        ("\"500ms\"", "“500ms”", "straight quotes"),
        ("\"500ms\"", "\"1,500ms\"", "comma"),
        ("\"500ms\"", "\"soon\"", "must be a duration"),
        ("\"500ms\"", "\"-1s\"", "must be a duration"),
        ("\"500ms\"", "\"1ms\"", "out of range"),
        ("\"100ms\"", "\"400ms\"", "out of range"),
        ("preempt = \"never\"", "preempt = false", "or \"never\""),
        ("chang-roberts", "bulyl", "did you mean `bully`?"),
        ("\"/var/lib/hustings\"", "\"~/state\"", "whole path"),
        ("id = 2", "id = 1", "listed twice"),
        ("id = 2", "id = -2", "whole number"),
        ("http://db2.example:8080", "DB1.example", "already an address of member 1"),
        ("http://db2.example:8080", "https://db2.example", "plain http://"),
        ("http://db2.example:8080", "0.0.0.0:7400", "`listen`"),
        ("http://db2.example:8080", "2001:db8::2:7400", "brackets"),
        ("http://db2.example:8080", "10.0.1", "neither an IP address nor a name"),
        ("http://db2.example:8080", "db2:70000", "1 to 65535"),
        ("role = \"witness\"", "lease = \"1s\"", "above the first [table]"),
        ("\"witness\"", "\"boss\"", "full, witness, contender"),
        ("192.0.2.10/24", "2001:db8::1/64", "an address of its own"),
        ("192.0.2.10/24", "192.0.2.10/33", "prefix length"),
        ("member = 1", "member = 7", "there is no member 7"),
        ("lanplus = \"1\"", "lanplus = \"1\\naction=on\"", "line break"),
        ("\"8s\"", "\"1500ms\"", "whole seconds"),
    ];
    for (from, to, words) in mistakes {
        let line = EVERY_KEY[..EVERY_KEY.find(from).unwrap()].matches('\n').count() + 1;
        let error = parse(&EVERY_KEY.replacen(from, to, 1)).unwrap_err();
        assert!(error.to_string().contains(words) && error.line() == Some(line), "{to}: {error}");
    }
}

#[test]
fn an_error_points_at_the_place() {
    let error = Config::parse("# ours\r\nlease = 5\r\n", "hustings.toml").unwrap_err();
    let shown = "\
`lease` has no unit: it could be seconds or milliseconds
 --> hustings.toml:2:9
  |
2 | lease = 5
  |         ^ write \"5s\" or \"5ms\"";
    assert_eq!(error.to_string(), shown);
    assert!(format!("{error:#}").starts_with("hustings.toml:2: `lease` has no unit"));
}

#[test]
fn an_error_shows_no_secret() {
    let key = "0123456789abcDEF".repeat(4);
    let lines = [
        "key = \"hunter2\"",
        "[[fence]]\noptions = { password = hunter2 }",
        "passwd='hunter2",
        "password: hunter2",
        "health.command = [\"ping\", \"--password\", \"hunter2\"",
        "health.http = \"http://me:hunter2@db1.example/\"",
        "arbiter.etcd = \"root:hunter2@db1.example",
        "KEY",
        "KEY = 1",
        "algorithm = \"KEY\"",
        "lease = 5 # KEY",
        "key_file = \"KEY\"\nmember = { id = 1, address = \"db1.example\" }",
    ];
    for line in lines {
        let error = parse(&line.replace("KEY", &key)).and_then(|config| config.keys()).unwrap_err();
        let shown = error.to_string();
        assert!(!shown.contains("hunter2") && !shown.contains(&key[..16]), "{shown}");
    }
    let shown = parse("key_file = \"keys/my.key").unwrap_err().to_string();
    assert!(shown.contains("keys/my.key"), "{shown}");
    let config = parse(&EVERY_KEY.replace("bmc1.example", "hunter2")).unwrap();
    assert!(!format!("{config:?}").contains("hunter2"));
}

#[test]
fn a_command_in_a_string_runs_in_the_files_folder_whatever_its_name() {
    let folder = tempfile::Builder::new().prefix("it's $a \"b\"").tempdir().unwrap();
    let text = members(1) + "[hooks]\ndemote = \"touch ./ran # a remark\"";
    let argv = Config::parse(&text, folder.path().join("h.toml")).unwrap().hooks.demote.unwrap();
    assert!(std::process::Command::new(&argv[0]).args(&argv[1..]).status().unwrap().success());
    assert!(folder.path().join("ran").exists());
}

#[test]
fn limits_are_named() {
    for (count, words) in [(0, "lists no member"), (10, "more than 9"), (101, "the limit is 100")] {
        assert!(parse(&members(count)).unwrap_err().to_string().contains(words), "{count}");
    }
    assert!(Config::load("/dev/zero").unwrap_err().to_string().contains("1 MiB"));
}

#[test]
fn settings_that_disappoint_get_a_warning() {
    let warnings = |text: String| parse(&text).unwrap().warnings();
    let fence = |id| format!("[[fence]]\nmember = {id}\nagent = \"fence_ipmilan\"\n");
    assert_eq!(warnings(members(3)), []);
    assert_eq!(warnings(members(2)), [Warning::TwoVoters]);
    assert_eq!(warnings(members(2) + &fence(1) + &fence(2)), []);
    assert_eq!(warnings(members(4)), [Warning::EvenVoters(4)]);
    assert_eq!(
        warnings(members(3) + &fence(1)),
        [Warning::Unfenced(vec![MemberId(2), MemberId(3)])]
    );
    assert_eq!(warnings(members(3) + "[hooks]\npromote = \"start\""), [Warning::NoDemote]);
    let loopback = members(3).replace("203.0.113.2", "localhost");
    assert_eq!(warnings(loopback), [Warning::Loopback(MemberId(2))]);
    let one_host = members(3).replace("203.0.113.2", "203.0.113.1:7401");
    assert_eq!(warnings(one_host.clone()), []);
    let one_api = format!("api = '127.0.0.1:8080'\n{one_host}");
    assert_eq!(warnings(one_api), [Warning::SharedApi(MemberId(1), MemberId(2))]);
}

#[test]
fn the_api_is_the_members_own_or_the_top_keys_or_on_loopback_at_its_own_port() {
    for (top, own, expected) in [
        ("", "address = 'a.example'", "127.0.0.1:7400"),
        ("", "address = ['[::1]:7501', 'a.example']", "127.0.0.1:7501"),
        ("", "address = '127.0.0.2'", "127.0.0.2:7400"),
        ("", "address = 'nat.example:17400', listen = '0.0.0.0:7402'", "127.0.0.1:7402"),
        ("", "address = ['a.example', 'http://a.example']", "127.0.0.1:8080"),
        ("api = '0.0.0.0'", "address = 'a.example:7403'", "0.0.0.0:7403"),
        ("api = '[::]:9000'", "address = 'a.example'", "[::]:9000"),
        ("api = '[::]:9000'", "address = 'a.example', api = 'localhost:9001'", "localhost:9001"),
    ] {
        let config = parse(&format!("{top}\nmember = [{{ id = 1, {own} }}]")).unwrap();
        assert_eq!(config.members[0].api.to_string(), expected, "{top} {own}");
    }
    let mut listless = parse(&format!("api = '0.0.0.0'\n{}", members(1))).unwrap();
    assert_eq!(listless.contend(MemberId(5), 0).api.to_string(), "0.0.0.0:7400");
}

#[test]
fn the_id_is_inferred_only_when_one_member_is_on_this_host() {
    let identify = |text: &str, id| parse(text).unwrap().identify(id).map_err(|it| it.to_string());
    let one_here = members(3).replace("203.0.113.2", "localhost");
    assert_eq!(identify(&one_here, None), Ok(MemberId(2)));
    assert!(identify(&members(3), None).unwrap_err().contains("--id"));
    assert!(identify(&members(3), Some(MemberId(4))).unwrap_err().contains("1, 2 and 3"));
    let two_here = one_here.replace("203.0.113.3", "127.0.0.3");
    assert!(identify(&two_here, None).unwrap_err().contains("members 2 and 3"));
}

#[test]
fn a_key_file_is_private_and_may_be_saved_by_any_editor() {
    let folder = tempfile::tempdir().unwrap();
    let (path, keys) = (folder.path().join("my.key"), Keys::generate().unwrap());
    let text = format!("key_file = \"my.key\"\n{}", members(1));
    let config = Config::parse(&text, folder.path().join("hustings.toml")).unwrap();
    let missing = config.keys().unwrap_err();
    assert!(missing.line() == Some(1) && missing.mend().contains("hustings keygen"), "{missing}");

    keys.write_new(&path).unwrap();
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let hex = std::fs::read_to_string(&path).unwrap().trim().to_owned();
    for text in [hex.clone(), format!("\u{feff}# ours\r\n\r\n  {} \r\n", hex.to_uppercase())] {
        std::fs::write(&path, text).unwrap();
        assert_eq!(config.keys().unwrap(), keys);
    }
    for text in [String::new(), hex[1..].into(), format!("{hex}\n").repeat(5)] {
        std::fs::write(&path, text).unwrap();
        assert!(!config.keys().unwrap_err().to_string().contains(&hex[1..]));
    }
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o644)).unwrap();
    assert_eq!(config.warnings(), [Warning::OpenKeyFile(path)]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..Default::default() })]

    #[test]
    fn any_edit_gives_settings_or_an_error_that_can_be_shown(
        at in 0..EVERY_KEY.len(),
        cut in 0..8_usize,
        insert in "[\\PC\n\r\t\"=.:\\[\\]{}0-9]{0,4}",
    ) {
        let text = [&EVERY_KEY[..at], &insert, EVERY_KEY.get(at + cut..).unwrap_or_default()].concat();
        match parse(&text) {
            Ok(config) => prop_assert!(!config.members.is_empty()),
            Err(error) => prop_assert!(!error.to_string().is_empty() && error.line().is_some(), "{error}"),
        }
    }
}
