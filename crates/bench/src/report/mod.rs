//! A section's results: tables, and each target with its ratio.

pub mod page;
pub mod plot;

use std::fmt::Write;

use crate::sample::Sample;

/// What a figure should be.
#[derive(Clone, Copy, Debug)]
pub enum Goal {
    AtMost(f64),
    AtLeast(f64),
}

#[derive(Debug, Default)]
pub struct Report {
    blocks: Vec<String>,
    targets: Vec<Vec<String>>,
    losses: Vec<String>,
    broken: Vec<String>,
    pub plot: Option<String>,
}

impl Report {
    pub fn paragraph(&mut self, text: impl Into<String>) {
        self.blocks.push(text.into() + "\n");
    }

    pub fn table(&mut self, header: &[&str], rows: &[Vec<String>]) {
        if !rows.is_empty() {
            self.blocks.push(table(header, rows));
        }
    }

    /// A table of named samples, in which any overlap is a broken promise.
    pub fn our_samples(&mut self, first_column: &str, samples: &[(String, Sample)]) {
        let row = |(name, sample): &(String, Sample)| {
            let counts = [sample.trials(), sample.overlaps].map(|count| count.to_string());
            [
                [name.clone(), figure(sample.median()), figure(sample.percentile(99))].as_slice(),
                &counts,
            ]
            .concat()
        };
        let rows: Vec<_> = samples.iter().map(row).collect();
        self.table(&[first_column, "Median ms", "p99 ms", "Trials", "Overlaps"], &rows);
        for (name, sample) in samples {
            self.insist_on_promises(name, sample);
        }
    }

    /// Notes a target, unless the figure or what it is compared with was left out of this run.
    pub fn target(&mut self, what: &str, measured: Option<f64>, goal: Goal, unit: &str) {
        let Some(measured) = measured else { return };
        let (words, bound, met) = match goal {
            Goal::AtMost(bound) => ("at most", bound, measured <= bound),
            Goal::AtLeast(bound) => ("at least", bound, measured >= bound),
        };
        self.targets.push(vec![
            what.to_owned(),
            format!("{}{unit}", figure(measured)),
            format!("{words} {bound}{unit}"),
            if bound > 0.0 { figure(measured / bound) } else { String::new() },
            if met { "met" } else { "**missed**" }.to_owned(),
        ]);
    }

    /// Notes a loss if a peer's figure is lower than ours.
    pub fn compare(&mut self, what: &str, ours: (&str, f64), peer: (&str, f64), unit: &str) {
        if peer.1 < ours.1 {
            let [ours, peer] =
                [ours, peer].map(|(name, value)| format!("{}{unit} for {name}", figure(value)));
            self.losses.push(format!("- {what}: {ours}; {peer}.\n"));
        }
    }

    pub fn insist_on_promises(&mut self, name: &str, sample: &Sample) {
        if sample.overlaps + sample.failures > 0 {
            self.broken(&format!(
                "{name}: {} overlaps, {} trials with no successor",
                sample.overlaps, sample.failures
            ));
        }
    }

    /// Notes a broken promise, which fails the run.
    pub fn broken(&mut self, what: &str) {
        self.broken.push(format!("- {what}\n"));
    }

    pub fn is_sound(&self) -> bool {
        self.broken.is_empty()
    }

    pub fn to_markdown(&self) -> String {
        let mut blocks = self.blocks.clone();
        if !self.targets.is_empty() {
            blocks
                .push(table(&["Target", "Measured", "Goal", "Measured / goal", ""], &self.targets));
        }
        for (title, items) in
            [("Where hustings loses", &self.losses), ("**Broken promises**", &self.broken)]
        {
            if !items.is_empty() {
                blocks.push(format!("{title}:\n\n{}", items.concat()));
            }
        }
        blocks.join("\n")
    }
}

/// A number to about three figures.
pub fn figure(value: f64) -> String {
    match value {
        _ if !value.is_finite() => "never".to_owned(),
        100.0.. => format!("{value:.0}"),
        10.0.. => format!("{value:.1}"),
        _ => format!("{value:.2}"),
    }
}

/// A Markdown table that also lines up on a terminal.
fn table(header: &[&str], rows: &[Vec<String>]) -> String {
    let header: Vec<String> = header.iter().map(ToString::to_string).collect();
    let width =
        |column: usize| rows.iter().chain([&header]).map(|row| row[column].len().max(3)).max();
    let widths: Vec<usize> = (0..header.len()).filter_map(width).collect();
    let rule = widths.iter().map(|width| "-".repeat(*width)).collect();
    let mut text = String::new();
    for row in [&header, &rule].into_iter().chain(rows) {
        for (cell, width) in row.iter().zip(&widths) {
            let _ = write!(text, "| {cell:width$} ");
        }
        text.push_str("|\n");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn misses_losses_and_overlaps_are_all_told() {
        let mut report = Report::default();
        report.target("speed", Some(3.0), Goal::AtMost(2.0), " ms");
        report.target("lead", Some(30.0), Goal::AtLeast(15.0), "x");
        report.compare("memory", ("us", 5.0), ("them", 4.0), " MiB");
        report.compare("time", ("us", 1.0), ("them", 4.0), " ms");
        assert!(report.is_sound());
        let mut sample = Sample::default();
        sample.overlaps = 1;
        report.insist_on_promises("us", &sample);
        assert!(!report.is_sound());

        let text = report.to_markdown().split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(text.contains("| speed | 3.00 ms | at most 2 ms | 1.50 | **missed** |"), "{text}");
        assert!(text.contains("| lead | 30.0x | at least 15x | 2.00 | met |"), "{text}");
        assert!(
            text.contains("memory: 5.00 MiB for us; 4.00 MiB for them") && !text.contains("time")
        );
    }
}
