//! Everything that a member takes from its file, checked before any of it is used.

use std::ffi::OsString;

use hustings::{Config, Keys};
use hustings_core::{Key, MemberId, Timing};
use hustings_warden::{Fence, Plan, Watchdog};

use super::{Options, health};
use crate::api::Doors;
use crate::failure::Usage;
use crate::target;

/// One member's settings, keys and duties.
pub struct Setup {
    pub id: MemberId,
    pub config: Config,
    pub keys: Vec<Key>,
    pub plan: Plan,
    pub doors: Doors,
    /// Its addresses, as its answers give them.
    pub addresses: Vec<String>,
}

/// Checks what a file refers to, with no side effect and no need of privilege.
pub fn examine(
    config: &Config,
    id: MemberId,
    command: &[OsString],
) -> anyhow::Result<(Vec<Key>, Plan)> {
    let keys = config.keys_if_any()?.iter().flat_map(Keys::all).cloned().collect();
    let plan = plan(config, id, command);
    plan.check()?;
    if !plan.floating_ips.is_empty() {
        plan.check_addresses(&config.resolve_members())?;
    }
    health::check_program(config)?;
    config.arbiter.iter().try_for_each(hustings::Arbiter::check)?;
    Ok((keys, plan))
}

impl Setup {
    /// Reads the file. A member that is `running` keeps its id, and also its addresses if it is
    /// no longer listed.
    pub(super) fn load(options: &Options, running: Option<&Self>) -> anyhow::Result<Self> {
        let Options { target, priority, command, .. } = options;
        let mut config = target.file.load()?;
        let id = running.map_or_else(|| config.identify(target.id), |setup| Ok(setup.id))?;
        if config.arbiter.is_some() {
            config.contend(id, priority.unwrap_or_default());
        } else if priority.is_some() {
            return Err(
                Usage("--priority is for an arbiter; set `priority` in the file".into()).into()
            );
        }
        let (keys, plan) = examine(&config, id, command)?;
        plan.check_privileges()?;
        fit_to_scheduler(&mut config.timing)?;
        let (doors, addresses) = match (config.member(id), running) {
            (Some(own), _) => {
                let api = target.api.as_ref().unwrap_or(&own.api);
                (Doors::new(api, &own.addresses)?, target::addresses(&config, id))
            }
            (None, Some(running)) => (running.doors.clone(), running.addresses.clone()),
            (None, None) => anyhow::bail!("there is no member {id}"),
        };
        Ok(Self { id, config, keys, plan, doors, addresses })
    }
}

/// Without real-time priority a kill can be later, so it needs a margin that a short lease lacks.
fn fit_to_scheduler(timing: &mut Timing) -> anyhow::Result<()> {
    let trial = std::thread::Builder::new().spawn(hustings_sys::make_prompt)?;
    timing.prompt = trial.join().unwrap_or(false);
    let (lease, shortest) = (timing.lease, Timing::MIN_UNPRIVILEGED_LEASE);
    if timing.prompt || lease >= shortest {
        return Ok(());
    }
    Err(Usage(format!(
        "a lease of {lease:?} needs real-time priority, or a busy host could stop its duties too \
         late; use at least {shortest:?}, or allow it with `LimitRTPRIO=2`, `ulimit -r 2` or CAP_SYS_NICE"
    ))
    .into())
}

/// The duties that a file gives a member.
pub(super) fn plan(config: &Config, id: MemberId, command: &[OsString]) -> Plan {
    let mut plan = Plan::new(id, config.state_dir.join(id.to_string()).join("warden.lock"));
    // Two members cannot listen at one address. With an arbiter, the election and the folder count.
    let folder = config.arbiter.as_ref().map_or_default(|_| plan.lock_file.display().to_string());
    plan.identity = format!("{id} {} {folder}", target::addresses(config, id).join(" "));
    plan.job = (!command.is_empty()).then(|| command.to_vec());
    (plan.grace, plan.drain) = (config.timing.grace, config.drain);
    plan.hooks.clone_from(&config.hooks);
    plan.floating_ips.clone_from(&config.floating_ips);
    plan.fences = config.fences.iter().map(|entry| fence(config, entry.clone())).collect();
    plan.watchdog =
        config.watchdog.clone().map(|w| Watchdog { device: w.device, timeout: w.timeout });
    plan
}

fn fence(config: &Config, fence: hustings::Fence) -> Fence {
    let address = config.member(fence.member).and_then(|member| member.addresses.first());
    Fence {
        member: fence.member,
        host: address.map_or_default(|address| address.endpoint().host.to_string()),
        agent: fence.agent,
        options: fence.options.into_iter().collect(),
        secret_files: fence.option_files.into_iter().collect(),
        action: fence.action,
        timeout: fence.timeout,
        retries: fence.retries,
        monitor: fence.monitor,
    }
}
