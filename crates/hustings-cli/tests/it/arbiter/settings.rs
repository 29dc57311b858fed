//! What an arbiter cannot honour is refused with the reason. Nothing here opens a connection.

use std::fs;
use std::process::Command;

use testkit::{Outcome, run};

use super::BINARY;

const ETCD: &str = "[arbiter]\nname = 'test'\netcd = ['http://127.0.0.1:1']\n";
const KUBERNETES: &str = "[arbiter]\nname = 'test'\nkubernetes = { kubeconfig = 'kube.yaml' }\n";
const KUBECONFIG: &str = "current-context: a\ncontexts: [{name: a, context: {cluster: b, user: c}}]\n\
    clusters: [{name: b, cluster: {server: 'https://127.0.0.1:1'}}]\nusers: [{name: c, user: {token: s3cret}}]\n";

fn check(settings: &str, kubeconfig: &str) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("hustings.toml"), settings).unwrap();
    fs::write(folder.path().join("kube.yaml"), kubeconfig).unwrap();
    run(Command::new(BINARY).args(["check", "--id", "1"]).current_dir(&folder), "")
}

#[track_caller]
fn assert_refused(settings: &str, kubeconfig: &str, words: &str) {
    let Outcome { code, stderr, .. } = check(settings, kubeconfig);
    assert!(code == Some(2) && stderr.contains(words), "{code:?}, wanted {words:?} in:\n{stderr}");
    assert!(!stderr.contains("s3cret"), "{stderr}");
}

#[test]
fn endpoints_are_taken_as_users_type_them() {
    for endpoints in ["'localhost'", "'127.0.0.1:1, 127.0.0.1:2'", "['HTTP://[::1]:1/']"] {
        check(&ETCD.replace("['http://127.0.0.1:1']", endpoints), "").assert_success();
    }
    check(KUBERNETES, KUBECONFIG).assert_success();
}

#[test]
fn the_default_lease_is_ten_seconds() {
    for settings in [ETCD, KUBERNETES] {
        let timing = hustings::Config::parse(settings, "hustings.toml").unwrap().timing;
        assert_eq!((timing.lease.as_secs(), timing.heartbeat.as_secs()), (10, 1));
    }
}

#[test]
fn settings_that_an_arbiter_cannot_honour_are_refused() {
    for (settings, words) in [
        (format!("algorithm = 'ring'\n{ETCD}"), "the arbiter orders the contenders"),
        (format!("lease = '100ms'\n{ETCD}"), "so short a lease"),
        (format!("{ETCD}[[member]]\nid = 1\naddress = 'a'"), "members come and go"),
        (format!("{ETCD}[[fence]]\nmember = 1\nagent = 'true'"), "fixed list of members"),
        (format!("{ETCD}kubernetes = {{}}"), "exactly one"),
        (format!("{ETCD}ca_file = 'kube.yaml'"), "without TLS"),
        (format!("{ETCD}ca_file = 'kube.yaml'").replace("http:", "https:"), "holds no certificate"),
        (format!("{ETCD}user = 'a'"), "password_file"),
        (format!("{ETCD}user = 'a'\npassword_file = 'absent'"), "cannot read"),
        (ETCD.replace("http://", "http://root:s3cret@"), "holds a login"),
        (ETCD.replace("http://", "http://root:s3cret/,@"), "holds a login"),
        (ETCD.replace("http://", "unix://"), "scheme"),
        (ETCD.replace("'test'", "'test/'"), "clash"),
        (KUBERNETES.replace("'test'", "'Test_1'"), "does not allow the name"),
        (KUBERNETES.replace("{ ", "{ namespace = '../x', "), "does not allow the namespace"),
        (KUBERNETES.replace("{ ", "{ namespace = 'a.b', "), "does not allow the namespace"),
        (KUBERNETES.replace("'test'", "'test-member-1'"), "clash"),
        (KUBERNETES.replace("{ ", "{ context = 'z', "), "no context named"),
        (format!("{KUBERNETES}user = 'a'"), "put it in a kubeconfig"),
    ] {
        assert_refused(&settings, KUBECONFIG, words);
    }
}

#[test]
fn only_the_default_key_file_may_be_absent_and_none_may_be_malformed() {
    assert_refused(&format!("key_file = 'absent'\n{ETCD}"), "", "cannot read the key file");
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("hustings.toml"), ETCD).unwrap();
    let check = |variable: &str| {
        let mut command = Command::new(BINARY);
        command.args(["check", "--id", "1"]).current_dir(&folder).env("HUSTINGS_KEY", variable);
        run(&mut command, "")
    };
    check("").assert_success();
    let in_variable = check("s3cret");
    fs::write(folder.path().join("hustings.key"), "s3cret").unwrap();
    for (refused, source) in [(in_variable, "HUSTINGS_KEY"), (check(""), "hustings.key")] {
        let Outcome { code, stderr, .. } = refused;
        assert!(code == Some(2) && stderr.contains(&format!("{source} is not a key")), "{stderr}");
    }
}

#[test]
fn a_kubeconfig_that_cannot_be_honoured_is_refused() {
    for (from, to, words) in [
        ("server:", "insecure-skip-tls-verify: true, server:", "`insecure-skip-tls-verify`"),
        ("server:", "proxy-url: 'http://a', server:", "`proxy-url`"),
        ("server:", "certificate-authority-data: '!', server:", "is damaged"),
        ("token:", "as: root, token:", "`as`"),
        ("token:", "client-certificate: kube.yaml, token:", "has no key"),
        ("https://", "https://root:s3cret/@", "holds a login"),
        ("s3cret}", "\"s3cret}", "not valid YAML"),
        ("current-context: a", "", "no current context"),
    ] {
        assert_refused(KUBERNETES, &KUBECONFIG.replace(from, to), words);
    }
}
