//! `init`, `keygen` and `check`, and what packages take from the binary.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use tempfile::{TempDir, tempdir};
use testkit::{Cluster, Process, require, wait_until};

use super::{BINARY, assert_fails, assert_has, hustings};

/// A folder with the files of a new cluster of three, and the text of its settings. They are on
/// loopback, so that a `run` that should have been refused reaches no other host.
fn fresh() -> (TempDir, String) {
    let folder = tempdir().unwrap();
    hustings(folder.path(), &["init", "127.0.9.1", "127.0.9.2:7500", "[::1]"]).assert_success();
    let text = fs::read_to_string(folder.path().join("hustings.toml")).unwrap();
    (folder, text)
}

#[test]
fn init_writes_a_valid_file_and_a_private_key_and_overwrites_neither() {
    let (folder, text) = fresh();
    assert_has(&text, &["\"127.0.9.1:7400\"", "\"127.0.9.2:7500\"", "\"[::1]:7400\""]);
    let key = folder.path().join("hustings.key");
    assert_eq!(key.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let checked = hustings(folder.path(), &["check", "--json"]).json();
    assert_eq!((&checked["valid"], &checked["voters"]), (&true.into(), &3.into()));
    assert!(!folder.path().join("state").exists(), "check has no side effects");

    let secret = fs::read(&key).unwrap();
    assert_fails(&hustings(folder.path(), &["init", "127.0.9.9"]), 1, &["hustings.toml exists"]);
    let beside = hustings(folder.path(), &["init", "127.0.9.9", "-c", "other.toml"]);
    assert_fails(&beside, 1, &["hustings.key exists"]);
    assert_fails(&hustings(folder.path(), &["keygen", "hustings.key"]), 1, &["exists"]);
    hustings(folder.path(), &["keygen", "--if-missing", "hustings.key"]).assert_success();
    assert_eq!(fs::read(&key).unwrap(), secret);
    assert_eq!(fs::read_to_string(folder.path().join("hustings.toml")).unwrap(), text);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
fn the_commented_defaults_are_the_defaults() {
    let (folder, text) = fresh();
    let (head, rest) = text.split_once("# A member may also have").unwrap();
    let settings = ["lease", "grace", "drain", "algorithm"];
    let head = settings
        .iter()
        .fold(head.to_owned(), |h, key| h.replace(&format!("# {key} ="), &format!("{key} =")));
    let parse = |text: &str| hustings::Config::parse(text, folder.path().join("hustings.toml"));
    assert_eq!(parse(&format!("{head}#{rest}")).unwrap(), parse(&text).unwrap());
}

#[test]
fn init_refuses_bad_hosts_and_warns_of_two() {
    let folder = tempdir().unwrap();
    let init = |hosts: &[&str]| hustings(folder.path(), &[&["init"], hosts].concat());
    assert_fails(&init(&["a.test", "A.test:7400"]), 2, &["named twice"]);
    assert_fails(&init(&["a.test:99999"]), 2, &["port"]);
    assert_fails(&init(&["127.0.9.1", "-c", "new/"]), 2, &["-c new/hustings.toml"]);
    assert_fails(&init(&["a\"b"]), 2, &["neither an IP address nor a name"]);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    let two = init(&["127.0.9.1", "127.0.9.2"]);
    two.assert_success();
    assert_has(&two.stderr, &["cannot fail over", "witness"]);
}

#[test]
fn init_makes_contenders_of_hosts_past_the_ninth() {
    let folder = tempdir().unwrap();
    let hosts: Vec<_> = (1..=100).map(|n| format!("127.0.9.{n}")).collect();
    let arguments: Vec<_> = ["init"].into_iter().chain(hosts.iter().map(String::as_str)).collect();
    hustings(folder.path(), &arguments).assert_success();
    let checked = hustings(folder.path(), &["check", "--json"]).json();
    assert_eq!((&checked["members"], &checked["voters"]), (&100.into(), &9.into()));
}

#[test]
fn a_wrong_file_exits_2_with_its_line_and_the_mend() {
    let (folder, text) = fresh();
    let cases: [(String, &[&str]); 6] = [
        (format!("leese = \"1s\"\n{text}"), &["hustings.toml:1", "leese = \"1s\"", "`lease`"]),
        (format!("lease = 5\n{text}"), &["lease = 5", "5s"]),
        (text.replace("id = 2", "id = 1"), &["id = 1"]),
        (text.replace("127.0.9.2:7500", "127.0.9.1"), &["address = \"127.0.9.1\""]),
        (text.replace("\"hustings.key\"", "\"lost.key\""), &["lost.key", "hustings keygen"]),
        (
            format!("{text}\n[health]\ncommand = [\"no-such-check\"]"),
            &["health check", "no-such-check"],
        ),
    ];
    for (wrong, parts) in cases {
        fs::write(folder.path().join("hustings.toml"), wrong).unwrap();
        assert_fails(&hustings(folder.path(), &["check"]), 2, parts);
        assert_fails(&hustings(folder.path(), &["run", "--id", "1"]), 2, parts);
        let verdict = hustings(folder.path(), &["check", "--json"]);
        assert_eq!((verdict.code, &verdict.json()["valid"]), (Some(2), &false.into()));
    }
    assert_fails(&hustings(folder.path(), &["status", "-c", "absent.toml"]), 2, &["hustings init"]);
}

#[test]
fn wrong_usage_of_run_exits_2_before_anything_starts() {
    let (folder, _) = fresh();
    let run = |more: &[&str]| hustings(folder.path(), &[&["run"], more].concat());
    assert_fails(&run(&["--id", "1", "--", "no-such-job"]), 2, &["no-such-job"]);
    assert_fails(&run(&["--id", "1", "--", "./hustings.toml"]), 2, &["not executable"]);
    assert_fails(&run(&["--id", "1", "--once"]), 2, &["CMD"]);
    assert_fails(&run(&["--id", "7"]), 2, &["no member 7", "1, 2 and 3"]);
    assert_fails(&run(&[]), 2, &["--id"]);
    assert!(!folder.path().join("state").exists());
}

#[test]
fn what_init_prints_makes_a_cluster_on_one_host() {
    require!(testkit::has_hosts());
    let network = Cluster::on_hosts(BINARY, 1);
    let command = |arguments: &[&str]| {
        let mut command = network.host(1).command(BINARY);
        command.current_dir(network.dir()).args(arguments);
        command
    };
    let cli = |arguments: &[&str]| testkit::run(&mut command(arguments), "");
    let told = cli(&["init", "localhost:7401", "127.0.0.1:7402", "127.0.0.2"]).stdout;
    let lines = told.lines().filter_map(|line| line.trim().strip_prefix("hustings run"));
    let members: Vec<_> = lines
        .map(|line| format!("run{}", line.replace("YOUR COMMAND", "sleep 600")))
        .map(|line| command(&line.split(' ').collect::<Vec<_>>()))
        .map(|command| Process::spawn(&command, &network.dir().join("log")))
        .collect();
    assert_eq!(members.len(), 3, "{told}");
    wait_until("3 leads", || cli(&["status"]).stdout.contains("Member 3 leads"));
    wait_until("3 says so", || cli(&["is-leader", "--id", "3"]).succeeded());
    assert_eq!(cli(&["is-leader", "--id", "2"]).code, Some(1));
    assert_fails(&cli(&["is-leader"]), 2, &["are on this host", "--id"]);
}

#[test]
fn man_pages_and_completions_cover_the_commands() {
    let folder = tempdir().unwrap();
    hustings(folder.path(), &["man", "pages"]).assert_success();
    let page = fs::read_to_string(folder.path().join("pages/hustings-run.1")).unwrap();
    assert_has(&page, &["once"]);
    assert_has(&hustings(folder.path(), &["completions", "bash"]).stdout, &["is-leader"]);
}
