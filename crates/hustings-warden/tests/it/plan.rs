//! A plan that could not be carried out is refused before it is needed, with the cause.

use hustings_warden::{Fence, Plan};

use crate::fence::device;
use crate::rig::Folder;

#[track_caller]
fn assert_refused(plan: &Plan, cause: &str) {
    let error = plan.check().unwrap_err().to_string();
    assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
}

#[test]
fn a_command_that_cannot_be_run_is_refused() {
    let folder = Folder::new();
    for (program, cause) in [
        ("no-such-program".into(), "there is no `no-such-program` on PATH"),
        ("".into(), "the command is empty"),
        ("a\0b".into(), "zero byte"),
        (folder.path("missing"), "No such file"),
        (folder.path(""), "is not a file"),
        (folder.write("plain", "true"), "chmod +x"),
        (folder.executable("crlf", "#!/bin/sh\r\ntrue\r\n"), "Windows line ends"),
        (folder.executable("alien", "#!/no/such/shell -e\n"), "the interpreter /no/such/shell"),
    ] {
        assert_refused(&Plan { job: Some(vec![program.into()]), ..folder.plan() }, cause);
    }
    let mut plan = folder.plan();
    plan.hooks.demote = Some(Vec::new());
    assert_refused(&plan, "the demote hook cannot be run");
}

#[test]
fn a_fence_device_that_cannot_be_used_is_refused_and_a_good_one_is_not_run() {
    let folder = Folder::new();
    let good = device(&folder, "pdu", "true");
    let plan = |fence| Plan { fences: vec![fence], ..folder.plan() };
    let option = |name: &str, value: &str| {
        plan(Fence { options: vec![(name.into(), value.into())], ..good.clone() })
    };
    let file = |path| plan(Fence { secret_files: vec![("password".into(), path)], ..good.clone() });
    assert_refused(&plan(Fence { agent: "fence_nothing".into(), ..good.clone() }), "member 2");
    assert_refused(&option("password", "hunter2\naction=on"), "`password` holds a newline");
    assert_refused(&option("a=b", "c"), "not the name of an option");
    assert_refused(&option("action", "on"), "`action` is not an option");
    assert_refused(&file(folder.path("missing")), "No such file");
    assert_refused(&file(folder.write("two", "hunter2\nhunter2\n")), "holds a newline");
    assert_refused(&file("/dev/zero".into()), "not a file");
    plan(good).check().unwrap();
    assert_eq!(folder.read("log"), "");
}

#[test]
fn a_plan_past_the_size_limit_is_refused() {
    let folder = Folder::new();
    folder.plan_with_job(&"x".repeat(127 << 10)).check().unwrap();
    assert_refused(&folder.plan_with_job(&"x".repeat(128 << 10)), "the limit is 128 KiB");
}
