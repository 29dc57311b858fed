//! A real warden under scripted orders. The tests play the node.

mod deadline;
mod fence;
mod hooks;
mod job;
mod plan;
mod rig;

/// The test program runs this alone when it is started as a warden.
#[test]
fn warden() {
    let main = || hustings_warden::main(|_| Ok(()));
    let as_warden = std::env::var_os("HUSTINGS_WARDEN").is_some();
    if as_warden {
        let succeeded = main() == std::process::ExitCode::SUCCESS;
        std::process::exit((!succeeded).into());
    }
    // `main` blocks the signals of its thread, so it gets one of its own.
    let by_hand = std::thread::spawn(main).join().unwrap();
    assert_eq!(by_hand, std::process::ExitCode::from(2), "it refuses to be started by hand");
}
