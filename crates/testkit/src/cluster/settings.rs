//! What members are started with. A change takes effect at a member's next start or reload.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::net::SocketAddr;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::NamedTempFile;
use toml::{Table, Value};

use crate::{Cluster, Job, Lan, Must, run};

/// How members reach each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// UDP over IPv4.
    Udp,
    /// UDP over IPv6. It needs test hosts.
    Ipv6,
    /// HTTP, at each member's API.
    Http,
    /// UDP on two networks. It needs test hosts.
    Redundant,
}

impl Cluster {
    /// Sets top-level keys and whole tables in every file: `lease = "2s"`, `[hooks]` and so on.
    ///
    /// `{id}` stands for the member that reads the file, and `{dir}` for [`Cluster::dir`]. A file
    /// with an `[arbiter]` has no member list, and its members get `--api`.
    #[track_caller]
    pub fn set(&mut self, toml: &str) -> &mut Self {
        self.settings.extend(parse(toml));
        self
    }

    /// Like [`Cluster::set`], in one member's file alone.
    #[track_caller]
    pub fn set_for(&mut self, id: u32, toml: &str) -> &mut Self {
        self.member_mut(id).settings.extend(parse(toml));
        self
    }

    /// Sets keys in one `[[member]]` table of every file, such as `priority = 10`.
    #[track_caller]
    pub fn set_member(&mut self, id: u32, toml: &str) -> &mut Self {
        self.listed.get_mut(&id).must(format_args!("find member {id}")).extend(parse(toml));
        self
    }

    /// Removes a top-level key or table from every file.
    pub fn unset(&mut self, key: &str) -> &mut Self {
        self.settings.remove(key);
        for member in self.members.values_mut() {
            member.settings.remove(key);
        }
        self
    }

    /// Chooses how members reach each other.
    pub fn link(&mut self, link: Link) -> &mut Self {
        if link == Link::Redundant && self.lans.len() == 1 {
            let lan = Lan::new(1);
            for (id, member) in &self.members {
                lan.plug(*id, &member.host);
            }
            self.lans.push(lan);
        }
        self.link = link;
        self
    }

    /// Chooses how the recording job behaves.
    pub fn job(&mut self, job: &Job) -> &mut Self {
        self.job = job.argv(&self.recording);
        self
    }

    /// Runs this in place of the recording job; if it is empty, no job. It may hold `{id}` and `{dir}`.
    pub fn job_command(&mut self, argv: &[impl AsRef<str>]) -> &mut Self {
        self.job = owned(argv);
        self
    }

    /// Gives these flags to `hustings run`, such as `--lab`. They may hold `{id}` and `{dir}`.
    pub fn flags(&mut self, flags: &[&str]) -> &mut Self {
        self.flags = owned(flags);
        self
    }

    /// Has one member and its commands run another binary, such as a later version.
    pub fn binary_for(&mut self, id: u32, binary: impl AsRef<Path>) -> &mut Self {
        self.member_mut(id).binary = Some(binary.as_ref().to_owned());
        self
    }

    pub(super) fn binary_of(&self, id: u32) -> &Path {
        self.member(id).binary.as_ref().unwrap_or(&self.binary)
    }

    /// Sets a variable in a member's environment.
    pub fn env(&mut self, id: u32, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.member_mut(id).environment.insert(name.to_owned(), value.as_ref().to_owned());
        self
    }

    /// Starts a member through a program, such as `setpriv`, that ends by executing its arguments.
    pub fn wrap(&mut self, id: u32, wrapper: &[&str]) -> &mut Self {
        self.member_mut(id).wrapper = owned(wrapper);
        self
    }

    /// Leaves the members no right to real-time priority or locked memory. It needs root.
    pub fn deny_privileges(&mut self) -> &mut Self {
        for id in self.ids() {
            self.wrap(
                id,
                &["prlimit", "--rtprio=0", "setpriv", "--bounding-set=-sys_nice,-ipc_lock"],
            );
        }
        self
    }

    /// A new key, as `hustings keygen` writes it.
    #[must_use]
    pub fn new_key(&self) -> String {
        let folder = tempfile::tempdir_in(self.dir()).must("make a folder for the key");
        let file = folder.path().join("new.key");
        run(Command::new(&self.binary).arg("keygen").arg(&file), "").assert_success();
        fs::read_to_string(file).must("read the new key")
    }

    /// The key that members have unless they are given another.
    #[must_use]
    pub fn key(&self) -> String {
        let file = self.dir().join("first.key");
        if !file.exists() {
            replace(&file, &self.new_key());
        }
        fs::read_to_string(file).must("read the key")
    }

    /// Replaces a member's key file.
    pub fn write_key(&self, id: u32, keys: &str) {
        replace(&self.member_dir(id).join("hustings.key"), keys);
    }

    /// Where a member's settings file is.
    #[must_use]
    pub fn file(&self, id: u32) -> PathBuf {
        self.member_dir(id).join("hustings.toml")
    }

    /// Writes a member's settings file, and its key if it has none. Starting and reloading do this.
    pub fn write_file(&self, id: u32) {
        let mut file = self.settings_of(id);
        if !file.contains_key("arbiter") {
            let members = self.listed.iter().map(|(id, extra)| self.entry(*id, extra)).collect();
            file.entry("member").or_insert(Value::Array(members));
        }
        replace(&self.file(id), &self.fill(id, &file.to_string()));
        if !self.member_dir(id).join("hustings.key").exists() {
            self.write_key(id, &self.key());
        }
    }

    /// The whole command line that starts a member.
    pub(super) fn argv(&self, id: u32) -> Vec<String> {
        let member = self.member(id);
        let mut argv = member.wrapper.clone();
        argv.extend([self.binary_of(id).display().to_string(), "run".to_owned()]);
        argv.extend(["-c".to_owned(), self.file(id).display().to_string()]);
        argv.extend(["--id".to_owned(), id.to_string()]);
        if self.settings_of(id).contains_key("arbiter") {
            argv.extend(["--api".to_owned(), member.api.to_string()]);
        }
        argv.extend(self.flags.iter().cloned());
        if !self.job.is_empty() {
            argv.push("--".to_owned());
            argv.extend(self.job.iter().cloned());
        }
        argv.iter().map(|argument| self.fill(id, argument)).collect()
    }

    fn settings_of(&self, id: u32) -> Table {
        let mut settings = self.settings.clone();
        settings.extend(self.member(id).settings.clone());
        settings
    }

    fn entry(&self, id: u32, extra: &Table) -> Value {
        let member = self.member(id);
        let on = |ip| SocketAddr::new(ip, member.address.port()).to_string();
        let address: Value = match self.link {
            Link::Udp => member.address.to_string().into(),
            Link::Ipv6 => on(self.lan().ipv6(id).into()).into(),
            Link::Http => format!("http://{}", member.api).into(),
            Link::Redundant => {
                Value::Array(self.lans.iter().map(|l| on(l.ipv4(id).into()).into()).collect())
            }
        };
        let mut entry = Table::new();
        entry.insert("id".to_owned(), id.into());
        entry.insert("address".to_owned(), address);
        entry.insert("api".to_owned(), member.api.to_string().into());
        entry.extend(extra.clone());
        entry.into()
    }

    fn fill(&self, id: u32, text: &str) -> String {
        text.replace("{id}", &id.to_string()).replace("{dir}", &self.dir().to_string_lossy())
    }
}

#[track_caller]
fn parse(toml: &str) -> Table {
    toml.parse().must(format_args!("parse {toml:?}"))
}

fn owned(words: &[impl AsRef<str>]) -> Vec<String> {
    words.iter().map(|word| word.as_ref().to_owned()).collect()
}

/// Writes a file of mode 0600, for the owner of its folder, that no reader can see half-written.
fn replace(path: &Path, text: &str) {
    let folder = path.parent().must("find the folder");
    let mut file = NamedTempFile::new_in(folder).must("make a file");
    let owner = folder.metadata().must("find the folder's owner").uid();
    fchown(&file, Some(owner), None).must("give the file to the folder's owner");
    file.write_all(text.as_bytes()).must("write a file");
    file.persist(path).must(format_args!("replace {}", path.display()));
}
