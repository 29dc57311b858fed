//! `hustings status`.

use std::collections::BTreeMap;
use std::fmt;
use std::process::ExitCode;
use std::time::Duration;

use comfy_table::{Table, presets};
use hustings::LinkStatus;
use hustings_api::{Plain, View};
use hustings_core::{Listed, MemberId, MemberStatus, Reason, Role, State};

use super::Asking;
use crate::output::{BAD, GOOD, WARN};
use crate::target::{self, Remote};

pub async fn run(args: Asking) -> anyhow::Result<ExitCode> {
    let remote = args.target.reach_any().await?;
    let view = remote.status().await?;
    let text = fmt::from_fn(|f| {
        headline(f, &view)?;
        table(f, &remote, &view)?;
        remedies(f, &view)?;
        warnings(f, &view)
    });
    args.format.print(&view, text)?;
    Ok(ExitCode::SUCCESS)
}

fn headline(f: &mut fmt::Formatter<'_>, view: &View) -> fmt::Result {
    let (status, term) = (&view.status, view.status.term);
    match status.leader {
        _ if status.state == State::Crashed => write!(f, "{BAD}This member is crashed{BAD:#}.")?,
        Some(leader) => {
            let pinned = if status.pinned { ", by an operator's choice" } else { "" };
            write!(f, "{GOOD}Member {leader} leads{GOOD:#}, in term {term}{pinned}.")?;
        }
        None if view.own().is_some_and(|own| own.follows == Some(own.id)) => {
            let doing =
                if status.state == State::Candidate { "waits to start" } else { "is stopping" };
            write!(f, "{WARN}This member {doing} its duties{WARN:#}, in term {term}.")?;
        }
        None => write!(f, "{BAD}No leader{BAD:#}; the last term was {term}.")?,
    }
    let (id, algorithm, lease) =
        (status.id, status.algorithm, Duration::from_millis(status.lease_ms));
    if status.voters.is_empty() {
        writeln!(f, " Seen by member {id}; an arbiter grants the lease of {lease:?}.")?;
    } else {
        writeln!(f, " Seen by member {id}; {algorithm}, lease {lease:?}.")?;
        write!(f, "Voters: {} ({} up)", Listed(&status.voters), view.voters_alive())?;
        if status.voters != status.wanted_voters {
            write!(f, "; the file wants {}", Listed(&status.wanted_voters))?;
        }
        writeln!(f, ".")?;
    }
    match &status.waiting {
        Some(waiting) => writeln!(f, "{WARN}Waiting:{WARN:#} {}", Plain(waiting)),
        None => Ok(()),
    }
}

fn table(f: &mut fmt::Formatter<'_>, remote: &Remote, view: &View) -> fmt::Result {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.set_header(["ID", "ADDRESS", "ROLE", "PRIORITY", "STATE", "CAN LEAD"]);
    for member in &view.status.members {
        let role = match member.role {
            Role::Full => "full",
            Role::Witness => "witness",
            Role::Contender => "contender",
        };
        table.add_row([
            member.id.to_string(),
            target::addresses(&remote.config, member.id).join(" "),
            role.to_owned(),
            member.priority.to_string(),
            state(view, member),
            member.reason.map_or("yes".to_owned(), |reason| format!("no: {reason}")),
        ]);
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    write!(f, "\n{}", table.trim_fmt())
}

fn state(view: &View, member: &MemberStatus) -> String {
    match member.follows {
        _ if !member.alive => "down".to_owned(),
        _ if view.status.leader == Some(member.id) => "leader".to_owned(),
        Some(leader) if leader == member.id => "holds the lease".to_owned(),
        Some(leader) => format!("follows {leader}"),
        None => "up".to_owned(),
    }
}

/// Each reason once, with the members that have it.
fn remedies(f: &mut fmt::Formatter<'_>, View { status, .. }: &View) -> fmt::Result {
    let mut groups: Vec<(Reason, Vec<MemberId>)> = Vec::new();
    for member in &status.members {
        let reason = member.reason.filter(|r| *r != Reason::Witness || status.leader.is_none());
        let Some(reason) = reason else { continue };
        match groups.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, members)) => members.push(member.id),
            None => groups.push((reason, vec![member.id])),
        }
    }
    if !groups.is_empty() {
        writeln!(f)?;
    }
    groups.iter().try_for_each(|(reason, members)| {
        let each = if members.len() == 1 { "Member" } else { "Each of" };
        write!(f, "\n{each} {}: {reason}.\n  Remedy: {}.", Listed(members), reason.remedy())
    })
}

fn warnings(f: &mut fmt::Formatter<'_>, view: &View) -> fmt::Result {
    let status = &view.status;
    let mut warnings = status.problems.clone();
    warnings.extend(view.warnings.iter().cloned());
    if !status.quorum {
        warnings
            .push("the textbook engine has no quorum, so a partition gives two leaders".to_owned());
    }
    let own = status.id;
    for member in status.members.iter().filter(|member| member.alive && member.id != own) {
        let MemberStatus { id, differs, flaps, .. } = member;
        if !differs.is_empty() {
            let (names, mend) = (differs.join(", "), "give both the same file and reload");
            warnings.push(format!("members {own} and {id} differ in: {names}; {mend}"));
        }
        let links: Vec<_> = status.links.iter().filter(|link| link.member == *id).collect();
        if !member.hears_us && links.iter().any(|link| link.up) {
            warnings.push(format!("member {id} does not hear member {own}; check its firewall"));
        }
        if *flaps > 1 {
            warnings.push(format!("member {id} has lately dropped out {flaps} times"));
        }
    }
    warnings.extend(broken_links(&status.links));
    if !warnings.is_empty() {
        writeln!(f)?;
    }
    warnings.iter().try_for_each(|text| write!(f, "\n{WARN}warning:{WARN:#} {}", Plain(text)))
}

/// The links that are down for some other reason than that their member is, a line for each cause.
fn broken_links(links: &[LinkStatus]) -> impl Iterator<Item = String> {
    let mut causes = BTreeMap::<_, Vec<_>>::new();
    for link in links.iter().filter(|link| !link.up) {
        let others_work = links.iter().any(|other| other.member == link.member && other.up);
        if others_work || link.error.is_some() {
            let path = format!("{} at {}", link.member, link.address);
            causes.entry(&link.error).or_default().push(path);
        }
    }
    causes.into_iter().map(|(error, paths)| {
        let cause = error.as_ref().map_or(String::new(), |error| format!(": {error}"));
        match &paths[..] {
            [path] => format!("the link to member {path} is down{cause}"),
            _ => format!("the links to members {} are down{cause}", paths.join(", ")),
        }
    })
}
