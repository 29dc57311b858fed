//! SIGHUP: take the whole of a new file, or none of it.

use std::sync::Arc;

use hustings::blocking::off_thread;
use hustings_core::HostEvent;
use tokio::signal::unix::Signal;

use super::{Member, Options, Setup, systemd};
use crate::api::Server;
use crate::failure::one_line;

/// Keeps the API served, and reloads at each hangup.
pub async fn serve_and_reload(
    member: Arc<Member>,
    mut server: Server,
    options: Options,
    mut hangups: Signal,
) {
    let options = Arc::new(options);
    caution(&member);
    loop {
        tokio::select! {
            _ = hangups.recv() => {}
            () = server.retry(&member) => continue,
        }
        systemd::reloading();
        let refusal = reload(&member, &mut server, &options).await.err().as_ref().map(one_line);
        member.tally().refused_reload.clone_from(&refusal);
        match refusal {
            Some(error) => member.elector.emit(HostEvent::ReloadRefused { error }),
            None => caution(&member),
        }
        systemd::reloaded();
    }
}

async fn reload(
    member: &Arc<Member>,
    server: &mut Server,
    options: &Arc<Options>,
) -> anyhow::Result<()> {
    let (old, options) = (member.setup(), options.clone());
    let running = old.clone();
    // The disk and the name service may hang, and the API must go on meanwhile.
    let new = off_thread(move || Setup::load(&options, Some(&running))).await??;
    let taken = async {
        server.move_to(member, &new.doors).await?;
        anyhow::Ok(member.elector.reload(new.config.clone()).await?)
    };
    if let Err(error) = taken.await {
        server.move_to(member, &old.doors).await?;
        return Err(error);
    }
    member.setups.send_replace(Arc::new(new));
    Ok(())
}

fn caution(member: &Member) {
    for warning in member.setup().config.warnings() {
        member.elector.emit(HostEvent::Caution { text: warning.to_string() });
    }
}
