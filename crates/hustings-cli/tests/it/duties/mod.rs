//! The warden and its duties, in whole clusters.

mod address;
mod deadline;
mod fence;
mod hooks;
mod job;
mod postgres;
mod surroundings;
mod unkind;
mod watchdog;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use testkit::{Cluster, run};

use crate::cluster::{BINARY, LEASE, settle};

/// A file in the cluster's folder, or nothing if it is not there.
fn read(cluster: &Cluster, name: &str) -> String {
    fs::read_to_string(cluster.dir().join(name)).unwrap_or_default()
}

fn write(cluster: &Cluster, name: &str, text: &str) {
    fs::write(cluster.dir().join(name), text).unwrap();
}

/// Refuses `seccomp` to a member, as an old kernel would, so that its job's groups must be searched for.
fn without_seccomp(cluster: &mut Cluster, id: u32) {
    let library = shim(cluster, NO_SECCOMP);
    cluster.env(id, "LD_PRELOAD", library);
}

const NO_SECCOMP: &str = r"
    #include <errno.h>
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <sys/prctl.h>
    #include <sys/syscall.h>
    __attribute__((constructor)) static void refuse(void) {
        struct sock_filter code[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_seccomp, 0, 1),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        };
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code});
    }
";

/// Compiles a library for `LD_PRELOAD`.
fn shim(cluster: &Cluster, source: &str) -> PathBuf {
    let library = cluster.dir().join("shim.so");
    let mut compile = Command::new("cc");
    compile.args(["-Wall", "-Werror", "-shared", "-fPIC", "-xc", "-", "-o"]).arg(&library);
    run(&mut compile, source).assert_success();
    library
}
