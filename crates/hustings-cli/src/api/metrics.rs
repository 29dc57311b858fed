//! `GET /metrics`, in Prometheus's text format. Nothing is computed until someone asks.

use std::fmt::{Display, Write};
use std::time::Duration;

use hustings_api::View;
use hustings_core::{DiskState, MemberStatus};

use crate::daemon::Member;

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// Kinds of event that alerts watch. They are there from the start, so that the first one shows
/// as an increase.
const WATCHED: [&str; 5] = ["leading", "leader_lost", "near_miss", "backing_off", "shooting"];

#[derive(Default)]
struct Page(String);

impl Page {
    /// A metric whose name ends in `_total` is a counter. Labels are ids, addresses and our own
    /// words, none of which needs an escape.
    fn family<V: Display>(
        &mut self,
        name: &str,
        help: &str,
        rows: impl IntoIterator<Item = (String, V)>,
    ) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        let _ = writeln!(self.0, "# HELP hustings_{name} {help}\n# TYPE hustings_{name} {kind}");
        for (labels, value) in rows {
            let _ = writeln!(self.0, "hustings_{name}{labels} {value}");
        }
    }

    fn one(&mut self, name: &str, help: &str, value: impl Display) {
        self.family(name, help, [(String::new(), value)]);
    }

    fn flag(&mut self, name: &str, help: &str, value: bool) {
        self.one(name, help, u8::from(value));
    }
}

pub fn render(member: &Member, view: &View) -> String {
    let mut page = Page::default();
    election(&mut page, view);
    others(&mut page, view);
    let tally = member.tally();
    page.flag(
        "health_check_passing",
        "Whether the health check passes, or there is none.",
        tally.sickness.is_none(),
    );
    page.flag(
        "reload_ok",
        "Whether the last reload, if any, was taken.",
        tally.refused_reload.is_none(),
    );
    page.one("log_lines_dropped_total", "Lines that stderr had no room for.", tally.unlogged);
    page.one("event_readers", "Open event streams.", member.hub.readers());
    let mut kinds = tally.kinds.clone();
    for kind in WATCHED {
        kinds.entry(kind.to_owned()).or_default();
    }
    let rows = kinds.iter().map(|(kind, count)| (format!("{{kind=\"{kind}\"}}"), count));
    page.family("events_total", "Events on this member, by kind.", rows);
    page.0
}

fn election(page: &mut Page, view: &View) {
    let status = &view.status;
    let (id, version, algorithm) = (status.id, &view.version, status.algorithm);
    let labels = format!("{{id=\"{id}\",version=\"{version}\",algorithm=\"{algorithm}\"}}");
    page.family("info", "The member and its program.", [(labels, 1)]);
    page.flag("is_leader", "Whether this member leads and its duties are up.", view.lead.is_some());
    page.flag("has_leader", "Whether this member knows of a leader.", status.leader.is_some());
    page.one("term", "The term of the latest leadership known.", status.term);
    page.flag(
        "reaches_majority",
        "Whether this member reaches a majority of the voters.",
        status.reaches_majority,
    );
    page.one("voters", "The voters in force.", status.voters.len());
    page.one("voters_alive", "The voters that were heard lately.", view.voters_alive());
    let seconds = |ms| Duration::from_millis(ms).as_secs_f64();
    page.one("lease_seconds", "The lease in the settings.", seconds(status.lease_ms));
    let left = seconds(status.lease_left_ms.unwrap_or_default());
    page.one("lease_left_seconds", "The time left of the leader's lease.", left);
    page.flag("disk_ok", "Whether the state's disk takes writes.", status.disk == DiskState::Ok);
}

fn others(page: &mut Page, View { status, .. }: &View) {
    let mut each = |name, help, value: fn(&MemberStatus) -> u32| {
        let row = |member: &MemberStatus| (format!("{{member=\"{}\"}}", member.id), value(member));
        page.family(name, help, status.members.iter().map(row));
    };
    each("member_alive", "Whether a member was heard lately.", |m| m.alive.into());
    each("member_eligible", "Whether a member could lead.", |m| m.eligible.into());
    each("member_differs", "Whether a member has other settings.", |m| {
        (!m.differs.is_empty()).into()
    });
    each("member_flaps", "How often a member has lately dropped out.", |m| m.flaps);
    let links = status.links.iter().map(|link| {
        (format!("{{member=\"{}\",address=\"{}\"}}", link.member, link.address), u8::from(link.up))
    });
    page.family("link_up", "Whether a path to a member works.", links);
    page.one("packets_sent_total", "Packets sent, counting each address.", status.packets.sent);
    page.one("packets_taken_total", "Packets received and used.", status.packets.taken);
    let dropped =
        status.packets.dropped().map(|(cause, count)| (format!("{{cause=\"{cause}\"}}"), count));
    page.family("packets_dropped_total", "Packets dropped, by cause.", dropped);
}
