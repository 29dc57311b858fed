//! What the page is sent. `web/types.js` describes the same shapes.

use hustings_core::{
    Algorithm, Ballot, ElectionEvent, Event, HostEvent, Lap, Level, MemberId, Message, Term,
};
use serde::Serialize;

/// Milliseconds on the dashboard's clock, or on the simulator's.
pub type Ms = f64;
/// Messages from the first member to the second are dropped.
pub type Cut = (MemberId, MemberId);

pub fn ms(duration: std::time::Duration) -> Ms {
    duration.as_secs_f64() * 1e3
}

/// How a member appears.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Look {
    Starting,
    Follower,
    Candidate,
    Leader,
    Crashed,
    Killed,
    Frozen,
    /// Its stream is lost, so nothing is known.
    Lost,
}

impl Look {
    pub const fn is_up(self) -> bool {
        matches!(self, Self::Starting | Self::Follower | Self::Candidate | Self::Leader)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Member {
    pub id: MemberId,
    pub look: Look,
    pub follows: Option<MemberId>,
    pub term: Term,
    pub votes: bool,
    pub why: Option<String>,
    pub remedy: Option<String>,
    pub lease_until: Option<Ms>,
    pub heard: Option<Ms>,
    pub reaches: usize,
    pub skew_ms: Option<Ms>,
    /// The student's program that plays it, and what that has done wrong.
    pub program: Option<String>,
    pub mistakes: Vec<String>,
}

impl Member {
    pub const fn new(id: MemberId, look: Look, votes: bool) -> Self {
        Self {
            id,
            look,
            follows: None,
            term: Term(0),
            votes,
            why: None,
            remedy: None,
            lease_until: None,
            heard: None,
            reaches: 0,
            skew_ms: None,
            program: None,
            mistakes: Vec::new(),
        }
    }
}

/// The cluster at one time.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Scene {
    pub members: Vec<Member>,
    pub cuts: Vec<Cut>,
    pub algorithm: Algorithm,
    pub quorum: bool,
    pub classroom: bool,
    pub lease_ms: Ms,
}

impl Scene {
    pub fn member(&self, id: MemberId) -> Option<&Member> {
        self.members.iter().find(|member| member.id == id)
    }

    pub fn ids(&self, wanted: impl Fn(&Member) -> bool) -> Vec<MemberId> {
        self.members.iter().filter(|member| wanted(member)).map(|member| member.id).collect()
    }

    pub fn leaders(&self) -> Vec<MemberId> {
        self.ids(|member| member.look == Look::Leader)
    }
}

/// A line of the story, with what it changes in the scene.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Note {
    pub at: Ms,
    pub member: Option<MemberId>,
    pub term: Option<Term>,
    pub kind: String,
    pub level: Level,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub becomes: Option<Look>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follows: Option<MemberId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cuts: Option<Vec<Cut>>,
}

impl Note {
    /// A line of the lab's own.
    pub fn new(at: Ms, member: Option<MemberId>, level: Level, text: String) -> Self {
        let (term, becomes, follows, cuts) = (None, None, None, None);
        Self { at, member, term, kind: "lab".into(), level, text, becomes, follows, cuts }
    }

    /// A member's event.
    pub fn of(at: Ms, member: MemberId, term: Option<Term>, event: &Event) -> Self {
        use ElectionEvent as E;
        let (becomes, follows) = match event {
            Event::Election(E::Started { .. }) => (Some(Look::Starting), None),
            Event::Election(E::Leading) => (Some(Look::Leader), None),
            Event::Election(E::ElectionStarted | E::PassedOn { .. } | E::Standing { .. }) => {
                (Some(Look::Candidate), None)
            }
            Event::Election(E::NewLeader { leader }) => (Some(Look::Follower), Some(*leader)),
            Event::Election(E::LeaderLost { .. } | E::Resigning { .. } | E::Defeated { .. }) => {
                (Some(Look::Follower), None)
            }
            Event::Host(HostEvent::Crashed) => (Some(Look::Crashed), None),
            _ => (None, None),
        };
        let json = serde_json::to_value(event).unwrap_or_default();
        let kind = match event {
            Event::Host(HostEvent::Lab { .. }) => "tuned",
            _ => json["kind"].as_str().unwrap_or_default(),
        };
        let note = Self::new(at, Some(member), event.level(), event.to_string());
        Self { term, kind: kind.into(), becomes, follows, ..note }
    }
}

/// A message on its way.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Flight {
    pub at: Ms,
    pub arrived: Option<Ms>,
    pub from: MemberId,
    pub to: MemberId,
    pub kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

impl Flight {
    pub fn new(at: Ms, arrived: Option<Ms>, (from, to): Cut, message: &Message) -> Self {
        let detail = match message {
            Message::Ballot { ballot: Ballot::Hop { lap, .. }, .. } => Some(match lap {
                Lap::Roll(ids) => ids.iter().map(ToString::to_string).collect::<Vec<_>>().join(","),
                Lap::Highest(rank) => rank.id.to_string(),
                Lap::Coordinator { winner, .. } => winner.to_string(),
            }),
            _ => None,
        };
        Self { at, arrived, from, to, kind: message.kind(), detail }
    }
}

/// One leadership.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Reign {
    pub member: MemberId,
    pub term: Term,
    pub start: Ms,
    pub end: Option<Ms>,
    /// What came after this was not seen.
    pub sure_until: Option<Ms>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Failover {
    pub from: MemberId,
    pub to: MemberId,
    pub start: Ms,
    pub end: Ms,
    /// What happened at `start`.
    pub basis: &'static str,
    pub error_ms: Ms,
}

/// A fault, a wait or a shot. With no member, a change of the network.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Mark {
    pub member: Option<MemberId>,
    pub start: Ms,
    pub end: Option<Ms>,
    pub kind: &'static str,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Overlap {
    pub members: [MemberId; 2],
    pub start: Ms,
    pub end: Option<Ms>,
    /// Whether both said that they led. If not, one's job was only reported gone too late.
    pub certain: bool,
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Timeline {
    pub reigns: Vec<Reign>,
    pub failovers: Vec<Failover>,
    pub marks: Vec<Mark>,
    pub overlaps: Vec<Overlap>,
}

/// An election or a lesson, to be replayed.
#[derive(Debug, Serialize)]
pub struct Recording<F = Flight> {
    pub title: String,
    pub summary: String,
    pub opening: Scene,
    pub notes: Vec<Note>,
    pub flights: Vec<F>,
    pub timeline: Option<Timeline>,
    pub caveat: Option<String>,
}

/// An entry in the list of elections.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Election {
    pub id: u64,
    pub start: Ms,
    pub title: String,
    pub size: usize,
    pub open: bool,
}
