//! Puts a section's results into the page of figures, and leaves the rest of the page alone.

use std::fs;
use std::path::Path;

use testkit::{Host, Must};

use super::Report;

pub fn update(page: &Path, section: &str, report: &Report) {
    let mut body = provenance(section) + "\n\n";
    if let Some(plot) = &report.plot {
        let name = format!("{section}.svg");
        fs::write(page.with_file_name(&name), plot).must("write the plot");
        body = format!("{body}![Median failover times]({name})\n\n");
    }
    let old = fs::read_to_string(page).unwrap_or_default();
    fs::write(page, splice(&old, section, &(body + &report.to_markdown()))).must("write the page");
}

/// The command, the day and the machine, for the page.
fn provenance(section: &str) -> String {
    let machine = Host::LOCAL.sh(
            r#"echo "$(date -u +%F), $(nproc) cores of$(grep -m 1 'model name' /proc/cpuinfo | cut -d : -f 2), Linux $(uname -r | cut -d - -f 1)""#,
        );
    format!("`scripts/bench.sh {section}`; {}.", machine.stdout.trim())
}

/// Replaces what stands between the section's two markers, or adds the section at the end.
fn splice(page: &str, section: &str, body: &str) -> String {
    let (open, close) = (format!("<!-- {section} -->\n"), format!("<!-- end of {section} -->\n"));
    let parts = page
        .split_once(&open)
        .and_then(|(before, rest)| Some((before, rest.split_once(&close)?.1)));
    let (before, after) = parts.unwrap_or((page, ""));
    format!("{before}{open}{body}{close}{after}")
}

#[cfg(test)]
mod tests {
    use super::splice;

    #[test]
    fn only_the_named_section_changes() {
        let page = splice(&(splice("intro\n", "race", "old\n") + "prose\n"), "idle", "kept\n");
        assert_eq!(splice(&page, "race", "new\n"), page.replace("old", "new"));
    }
}
