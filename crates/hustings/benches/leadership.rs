//! What "do I lead?" costs: `cargo bench -p hustings`.

use std::hint::black_box;
use std::time::Instant;

use hustings::testing::Cluster;

const CALLS: u32 = 1_000_000;
const SAMPLES: usize = 21;

fn time(name: &str, leads: impl Fn() -> bool) {
    let sample = |()| {
        let began = Instant::now();
        assert!((0..CALLS).all(|_| black_box(leads())), "the lead was lost");
        began.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS)
    };
    let mut samples = [(); SAMPLES].map(sample);
    samples.sort_by(f64::total_cmp);
    println!("{name:24}{:6.1} ns (median; best {:.1})", samples[SAMPLES / 2], samples[0]);
}

fn main() -> Result<(), hustings::Error> {
    let cluster = Cluster::new(3)?;
    let elector = cluster.elector(1);
    let lead = elector.lead_blocking()?;
    time("Lead::is_held", || lead.is_held());
    time("Elector::leadership", || elector.leadership().is_some());
    time("the clock alone", || hustings::now().0 > 0);
    Ok(())
}
