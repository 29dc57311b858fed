//! Watches `/leader` and the floating address of every member, as a load balancer would.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crate::{Host, Must, Run, now, request};

const PERIOD: Duration = Duration::from_millis(40);

/// What has been seen.
#[derive(Debug, Default)]
pub(super) struct Seen {
    /// By host and term, a leadership that had begun by `first` and had not ended by `last`.
    pub leaderships: BTreeMap<(u32, u64), Run>,
    pub answers: usize,
    pub sightings: usize,
    /// Two hosts that held the address at once, and when.
    pub shared_address: Option<(u32, u32, Duration)>,
    /// Until when a host's address is ignored. A test host's kernel outlives its loss of power or
    /// its freeze, and keeps the address until the lifetime runs out.
    pub lingering: BTreeMap<u32, Duration>,
}

/// A thread that watches until this is dropped.
#[derive(Debug)]
pub(super) struct Watcher(Arc<Mutex<Seen>>);

impl Watcher {
    pub fn start(members: Vec<(u32, Host, SocketAddr)>, floating: Option<IpAddr>) -> Self {
        let seen = Arc::default();
        let weak = Arc::downgrade(&seen);
        std::thread::spawn(move || {
            while let Some(watcher) = weak.upgrade().map(Self) {
                for (id, host, api) in &members {
                    watcher.ask(*id, host, *api);
                }
                if let Some(address) = floating {
                    watcher.look_for(address, &members);
                }
                std::thread::sleep(PERIOD);
            }
        });
        Self(seen)
    }

    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().must("read what was seen")
    }

    /// An answer of 200 was true at some instant between the question and the answer.
    fn ask(&self, id: u32, host: &Host, api: SocketAddr) {
        let asked = now();
        let Ok(answer) = host.enter(|| request(api, "GET /leader", "", PERIOD)) else { return };
        if answer.status == 200 {
            let term = answer.json()["term"].as_u64().must("find the term in /leader");
            let run = Run { host: id, term, first: now(), ..Run::default() };
            let mut seen = self.seen();
            seen.answers += 1;
            seen.leaderships.entry((id, term)).or_insert(run).last = asked;
        }
    }

    /// A host that has the address both before and after another is seen with it shares it,
    /// unless looking took so long that the address could have gone there and back.
    fn look_for(&self, address: IpAddr, members: &[(u32, Host, SocketAddr)]) {
        let holds = |host: &Host| host.enter(|| UdpSocket::bind((address, 0))).is_ok();
        let start = now();
        let holders: Vec<_> = members.iter().filter(|(_, host, _)| holds(host)).collect();
        let mut seen = self.seen();
        seen.sightings += holders.len();
        let counts = |id: &u32| seen.lingering.get(id).is_none_or(|until| *until < start);
        let holders: Vec<_> = holders.into_iter().filter(|(id, ..)| counts(id)).collect();
        if let [(first, host, _), (second, ..), ..] = holders[..]
            && holds(host)
            && now() < start + PERIOD
        {
            seen.shared_address = Some((*first, *second, start));
        }
    }
}

/// The jobs and the answers of `/leader` as one list of leaderships, for [`check`](crate::check).
pub(super) fn merge(jobs: Vec<Run>, answered: &BTreeMap<(u32, u64), Run>) -> Vec<Run> {
    let mut answered = answered.clone();
    let mut all = jobs;
    for job in &mut all {
        if let Some(seen) = answered.remove(&(job.host, job.term)) {
            job.first = job.first.min(seen.first);
            job.last = job.last.max(seen.last);
        }
    }
    all.extend(answered.into_values());
    all.sort_by_key(|run| run.first);
    // A lone answer was true at some instant from `last` to `first`. If another leadership began
    // in that time, nothing says which came first.
    let begins: Vec<_> = all.iter().map(|run| run.first).collect();
    let begun_by = |time| begins.partition_point(|&first| first <= time);
    all.retain(|run| run.last >= run.first || begun_by(run.first) - begun_by(run.last) == 1);
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Lan, Violation, check, has_hosts, require, wait_for};

    #[test]
    fn an_answer_of_200_during_anothers_job_is_an_overlap() {
        let run = |host, term, first, last| {
            let [first, last] = [first, last].map(Duration::from_secs);
            Run { host, term, first, last, ..Run::default() }
        };
        let jobs = vec![run(1, 1, 0, 4), run(2, 2, 5, 9)];
        let answered_until = |last| BTreeMap::from([((1, 1), run(1, 1, 1, last))]);
        assert_eq!(check(&merge(jobs.clone(), &answered_until(3))), []);
        std::assert_matches!(check(&merge(jobs, &answered_until(6)))[..], [Violation::Overlap(..)]);
    }

    #[test]
    fn a_lone_answer_is_an_overlap_only_if_it_was_asked_for_after_the_other_job_began() {
        let at = Duration::from_secs;
        let job = Run { host: 2, term: 2, first: at(5), last: at(9), ..Run::default() };
        let is_found = |asked| {
            let answer = Run { host: 1, term: 1, first: at(7), last: at(asked), ..Run::default() };
            !check(&merge(vec![job], &BTreeMap::from([((1, 1), answer)]))).is_empty()
        };
        assert_eq!([4, 6].map(is_found), [false, true]);
    }

    #[test]
    fn an_address_on_two_hosts_is_seen() {
        require!(has_hosts());
        let lan = Lan::new(0);
        let members = [1, 2].map(|id| (id, lan.host(id), (lan.ipv4(id), 8080).into()));
        let watcher = Watcher::start(members.to_vec(), Some(lan.ipv4(200).into()));
        for id in [1, 2] {
            assert_eq!(watcher.seen().shared_address, None);
            lan.host(id).ip(&format!("address add {}/24 dev eth0", lan.ipv4(200)));
        }
        let (first, second, _) = wait_for("it is seen", || watcher.seen().shared_address);
        assert_eq!((first, second), (1, 2));
    }
}
