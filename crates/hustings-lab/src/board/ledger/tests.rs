use hustings_core::ProcessEnd;

use super::*;

const SILENT: [bool; 0] = [];

/// Builds a ledger from members' words, in the order in which they reach the dashboard.
#[derive(Default)]
struct Told {
    ledger: Ledger,
    error: Ms,
}

impl Told {
    fn stamp(&self, member: u32, at: Ms) -> Stamp {
        Stamp { member: MemberId(member), at, error: self.error, lease: 1000.0 }
    }

    fn says(&mut self, member: u32, at: Ms, event: ElectionEvent) -> &mut Self {
        self.ledger.event(self.stamp(member, at), Term(member.into()), &Event::Election(event));
        self
    }

    fn starts(&mut self, member: u32, at: Ms) -> &mut Self {
        self.says(member, at, ElectionEvent::Leading)
    }

    fn leads(&mut self, member: u32, at: Ms) -> &mut Self {
        self.ledger.leads(self.stamp(member, at), at + 5.0, Term(member.into()), at + 700.0);
        self
    }

    fn ends(&mut self, member: u32, at: Ms, cause: Cause) -> &mut Self {
        self.says(member, at, ElectionEvent::Resigning { cause });
        let gone = Event::Duty(DutyEvent::JobEnded { end: ProcessEnd::Signal(15) });
        self.ledger.event(self.stamp(member, at + 1.0), Term(member.into()), &gone);
        self
    }

    fn timeline(&self) -> Timeline {
        self.ledger.timeline(1e6, |_| true)
    }

    fn alarms(&self) -> Vec<bool> {
        self.timeline().overlaps.iter().map(|overlap| overlap.certain).collect()
    }

    fn failover(&self) -> (Ms, &'static str) {
        let failover = self.timeline().failovers[0];
        (failover.end - failover.start, failover.basis)
    }
}

#[test]
fn two_that_say_they_lead_at_one_time_raise_the_alarm_until_one_stops() {
    let mut told = Told::default();
    told.starts(1, 0.0).starts(2, 1000.0).leads(2, 1200.0).leads(1, 1100.0);
    assert_eq!((told.alarms(), told.timeline().overlaps[0].end), (vec![true], None));
    told.leads(2, 1600.0).ends(1, 1500.0, Cause::Outranked);
    assert_eq!(told.timeline().overlaps[0].end, Some(1500.0));
    assert_eq!(told.timeline().failovers, []);
}

#[test]
fn the_end_of_the_second_of_two_leaders_is_no_failover() {
    let mut told = Told::default();
    told.starts(1, 0.0).starts(2, 1000.0).ends(2, 2000.0, Cause::Outranked);
    told.ends(1, 3000.0, Cause::Handover).starts(3, 3002.0);
    assert_eq!(told.timeline().failovers, []);
}

#[test]
fn an_overlap_between_two_reports_is_not_missed() {
    let mut told = Told::default();
    told.starts(1, 0.0).leads(1, 900.0).starts(2, 1000.0).leads(2, 1200.0);
    assert_eq!(told.ends(1, 1000.5, Cause::LeaseLost).alarms(), [true]);
}

#[test]
fn a_failover_is_timed_from_a_crash_that_is_told_after_its_effect() {
    let mut told = Told::default();
    let (crash, report) = (told.stamp(1, 1000.0), told.stamp(1, 1004.0));
    told.starts(1, 0.0).leads(1, 900.0).ledger.follows(report);
    told.ledger.event(crash, Term(1), &Event::Host(HostEvent::Crashed));
    assert_eq!(told.starts(2, 2000.0).failover(), (1000.0, "the crash"));
}

#[test]
fn a_late_stream_raises_no_alarm() {
    let mut told = Told::default();
    assert_eq!(
        told.starts(1, 0.0).leads(1, 900.0).starts(2, 1003.0).leads(2, 1500.0).alarms(),
        SILENT
    );
    assert_eq!(told.ends(1, 1000.0, Cause::Handover).alarms(), SILENT);
    assert_eq!(told.failover(), (2.0, "the job's end"));
}

#[test]
fn a_report_stamped_just_before_its_member_won_raises_no_alarm() {
    let mut told = Told::default();
    told.starts(1, 0.0).ends(1, 1000.0, Cause::Handover).leads(2, 998.0).leads(2, 1200.0);
    assert_eq!(told.alarms(), SILENT);
    assert_eq!(told.starts(2, 1002.0).failover(), (1.0, "the job's end"));
}

#[test]
fn a_killed_leader_s_unspent_lease_raises_no_alarm_and_is_timed_from_the_kill() {
    let mut told = Told::default();
    told.starts(1, 0.0).leads(1, 900.0).ledger.strike(Some(MemberId(1)), 950.0, KILL);
    assert_eq!(told.starts(2, 952.0).leads(2, 1200.0).alarms(), SILENT);
    assert_eq!(told.failover(), (2.0, KILL));
}

#[test]
fn a_thawed_leader_gets_a_caution_unless_only_its_node_was_frozen() {
    for (node_alone, expected) in [(false, vec![false]), (true, vec![])] {
        let mut told = Told::default();
        told.starts(1, 0.0).leads(1, 900.0);
        if node_alone {
            told.ledger.strike(Some(MemberId(1)), 950.0, FREEZE);
        }
        told.starts(2, 2000.0).leads(2, 6000.0).ends(1, 5000.0, Cause::LeaseLost);
        assert_eq!(told.alarms(), expected);
    }
}

#[test]
fn clocks_that_may_be_off_raise_the_alarm_only_beyond_their_error() {
    for (end, expected) in [(1002.0, vec![]), (1005.0, vec![true])] {
        let mut told = Told { error: 2.0, ..Told::default() };
        told.starts(1, 0.0).starts(2, 1000.0).leads(2, 1200.0).ends(1, end, Cause::Handover);
        assert_eq!(told.alarms(), expected);
    }
}

#[test]
fn a_fault_that_the_leader_outlives_times_nothing() {
    let mut told = Told::default();
    told.starts(1, 0.0).ledger.strike(Some(MemberId(1)), 100.0, FREEZE);
    told.leads(1, 1500.0).ends(1, 2000.0, Cause::Handover).starts(2, 2004.0);
    assert_eq!(told.failover(), (3.0, "the job's end"));
}

#[test]
fn waits_and_shots_are_marked() {
    let (mut told, member) = (Told::default(), MemberId(1));
    told.says(2, 0.0, ElectionEvent::AwaitingLeaders { members: vec![member], at_most_ms: None });
    for (at, off) in [(10.0, false), (30.0, true)] {
        told.says(2, at, ElectionEvent::Shooting { member });
        told.says(2, at + 10.0, ElectionEvent::Shot { member, off });
    }
    let marks = told.starts(2, 41.0).timeline().marks;
    let marks: Vec<_> = marks.iter().map(|it| (it.text.as_str(), it.start, it.end)).collect();
    let expected = [
        ("waits for 1", 0.0, Some(41.0)),
        ("2 failed to fence it", 10.0, Some(20.0)),
        ("fenced by 2", 30.0, Some(40.0)),
    ];
    assert_eq!(marks, expected);
}

#[test]
fn history_is_bounded() {
    let mut told = Told::default();
    for turn in 0..3000 {
        let at = f64::from(turn) * 10.0;
        told.starts(turn, at).ends(turn, at + 5.0, Cause::Handover);
        told.ledger.mark(None, at, "network", String::new());
    }
    let Timeline { reigns, marks, overlaps, .. } = told.timeline();
    assert_eq!((reigns.len(), marks.len(), overlaps.len()), (MAX_TENURES, MAX_MARKS, 0));
}
