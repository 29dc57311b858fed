//! Compiles the kit's C programs, with the compiler that already links Rust.

use std::path::PathBuf;
use std::process::Command;

fn main() {
    compile("c/job.c", "recording-job", &["-pthread"]);
    compile("c/stall.c", "stall.so", &["-shared", "-fPIC"]);
}

fn compile(source: &str, output: &str, flags: &[&str]) {
    println!("cargo::rerun-if-changed={source}");
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let status = Command::new("cc")
        .args(["-O2", "-Wall", "-Wextra", source, "-o"])
        .arg(folder.join(output))
        .args(flags)
        .status()
        .expect("cc should be installed");
    assert!(status.success(), "{source} does not compile");
}
