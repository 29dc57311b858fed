//! Tests of the simulator, and of the protocol in it.

mod count;
mod diagram;
mod endurance;
mod language;
mod planted;
mod scripts;
mod search;
mod textbook;
mod uses;

fn play(script: &str) -> hustings_sim::Outcome {
    script.parse::<hustings_sim::Script>().unwrap_or_else(|error| panic!("{error}")).play()
}
