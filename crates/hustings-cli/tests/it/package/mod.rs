//! hustings as users install it, outside the checkout.
//!
//! Cargo builds here in the dev profile and shares the workspace's intermediate files, so that
//! little is compiled twice. What it produces goes elsewhere, and leaves the tested binary alone.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::{TempDir, tempdir};
use testkit::{Cluster, has_tools, require, run};

const BINARY: &str = env!("CARGO_BIN_EXE_hustings");

fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

fn cargo(folder: &TempDir) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(folder).env("CARGO_TARGET_DIR", folder.path().join("target"));
    command.env("CARGO_BUILD_BUILD_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap());
    command
}

#[track_caller]
fn output(command: &mut Command) -> String {
    let outcome = run(command, "");
    outcome.assert_success();
    outcome.stdout
}

/// Three members of `binary` run a job, and move it when the leader is killed.
fn assert_runs_a_job(binary: &Path) {
    let mut cluster = Cluster::on_loopback(binary, 3);
    let leader = cluster.set("preempt = 'never'").start_all().wait_for_leader();
    let job = cluster.wait_for_job_on(leader);
    cluster.kill(leader);
    assert_ne!(cluster.wait_for_job_after(&job).host, leader);
}

#[test]
fn the_deb_installs_and_runs_a_job() {
    require!(has_tools(&["dpkg", "dpkg-shlibdeps", "strip", "lintian"]));
    let folder = tempdir().unwrap();
    let mut build = Command::new(checkout().join("packaging/deb.sh"));
    let package =
        output(build.arg(BINARY).arg(folder.path()).env("DPKG_DEB_COMPRESSOR_LEVEL", "0"));
    output(Command::new("lintian").args(["--fail-on", "error,warning", package.trim()]));

    let root = folder.path().join("root");
    fs::create_dir_all(root.join("var/lib/dpkg")).unwrap();
    let dpkg = |action: [&str; 2]| {
        let mut dpkg = Command::new("dpkg");
        dpkg.args([
            "--force-depends",
            "--force-not-root",
            "--force-script-chrootless",
            "--force-bad-path",
        ]);
        output(dpkg.arg("--root").arg(&root).arg("--log=/dev/null").args(action))
    };
    dpkg(["--install", package.trim()]);
    for file in [
        "lib/systemd/system/hustings.service",
        "usr/share/man/man1/hustings.1.gz",
        "usr/share/man/man1/hustings-run.1.gz",
        "usr/share/bash-completion/completions/hustings",
        "usr/share/zsh/vendor-completions/_hustings",
        "usr/share/fish/vendor_completions.d/hustings.fish",
    ] {
        assert!(fs::metadata(root.join(file)).is_ok_and(|file| file.len() > 100), "{file}");
    }
    assert_runs_a_job(&root.join("usr/bin/hustings"));
    dpkg(["--purge", "hustings"]);
    assert!(!root.join("usr").exists());
}

#[test]
fn cargo_installs_it_from_a_git_url_and_it_runs_a_job() {
    require!(has_tools(&["git"]));
    // The files as they are now, committed or not. The same files give the same commit, which
    // cargo has then built before.
    let repository = Path::new(env!("CARGO_TARGET_TMPDIR")).join("hustings.git");
    let _ = fs::remove_dir_all(&repository);
    let git = |words: &str| {
        let mut git = Command::new("git");
        git.current_dir(checkout()).env("GIT_DIR", &repository).env("GIT_WORK_TREE", checkout());
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").env_remove("GIT_INDEX_FILE");
        git.envs(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "2026-01-01T00:00Z")));
        output(git.args(["-c", "user.name=test", "-c", "user.email="]).args(words.split(' ')))
    };
    git("init --quiet");
    git("add Cargo.toml Cargo.lock README.md LICENSE-* crates");
    git("commit -qm Snapshot");
    // Cargo takes a crate that it once built from git as fresh at any commit. A profile that follows
    // the commit, on the two crates that all others depend on, has them all built again.
    let units = 256 + u32::from_str_radix(&git("rev-parse HEAD")[..6], 16).unwrap();
    let renewed = ["core", "sys"]
        .map(|name| format!("--config=profile.dev.package.hustings-{name}.codegen-units={units}"));
    let folder = tempdir().unwrap();
    let url = format!("file://{}", repository.display());
    let unoptimised = ["core", "sim"]
        .map(|name| format!("--config=profile.dev.package.hustings-{name}.opt-level=0"));
    output(cargo(&folder).args(unoptimised).args(renewed).args([
        "install",
        "--git",
        &url,
        "hustings-cli",
        "--locked",
        "--debug",
        "--root",
        ".",
    ]));
    assert_runs_a_job(&folder.path().join("bin/hustings"));
}

#[test]
fn a_new_crate_builds_the_readmes_library_example() {
    let readme = fs::read_to_string(checkout().join("README.md")).unwrap();
    let (example, _) =
        readme.split_once("```rust").and_then(|(_, rest)| rest.split_once("```")).unwrap();
    let (_, example) = example.split_once('\n').unwrap();
    let folder = tempdir().unwrap();
    let library = checkout().join("crates/hustings");
    let tokio = "tokio = { version = '1', features = ['macros', 'rt', 'time'] }";
    let manifest = format!(
        "[package]\nname = 'newcomer'\nedition = '2024'\n[profile.dev]\ndebug = false\n\
         [dependencies]\nhustings = {{ path = '{}' }}\n{}\n",
        library.display(),
        if example.contains("tokio") { tokio } else { "" },
    );
    fs::write(folder.path().join("Cargo.toml"), manifest).unwrap();
    fs::copy(checkout().join("Cargo.lock"), folder.path().join("Cargo.lock")).unwrap();
    fs::create_dir(folder.path().join("src")).unwrap();
    fs::write(folder.path().join("src/main.rs"), example).unwrap();
    output(cargo(&folder).args(["build", "--offline"]));
    assert!(folder.path().join("target/debug/newcomer").is_file());
}

#[test]
fn cargo_packages_each_crate_with_its_readme_and_licences() {
    let folder = tempdir().unwrap();
    let mut package = cargo(&folder);
    package.current_dir(checkout()).env_remove("CARGO_BUILD_BUILD_DIR");
    package.args(["package", "--workspace", "--exclude", "testkit", "--exclude", "bench"]);
    output(package.args(["--no-verify", "--allow-dirty"]));
    let made = fs::read_dir(folder.path().join("target/package"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let crates: Vec<_> =
        made.filter(|path| path.extension().is_some_and(|kind| kind == "crate")).collect();
    assert_eq!(crates.len(), 8, "{crates:?}");
    for file in crates {
        let listed = output(Command::new("tar").arg("-tf").arg(&file));
        for wanted in ["/README.md", "/LICENSE-MIT", "/LICENSE-APACHE"] {
            assert!(
                listed.lines().any(|name| name.ends_with(wanted)),
                "{wanted} in {}",
                file.display()
            );
        }
    }
}
