//! The race as an SVG: a panel for each fault, and a bar for each contestant, on a log scale.

use std::fmt::Write;

use super::figure;

const LEFT: f64 = 190.0;
const DECADE: f64 = 95.0;
const ROW: f64 = 18.0;
const WIDTH: f64 = 860.0;
const OURS: &str = "#1a7f5a";
const PEER: &str = "#8794a1";
const OVERLAP: &str = "#c8452f";

pub struct Bar {
    pub name: String,
    pub median_ms: f64,
    pub ours: bool,
    pub overlapped: bool,
}

/// The axis starts at 0.1 ms.
fn x(ms: f64) -> f64 {
    LEFT + DECADE * (ms.clamp(0.1, 1e5).log10() + 1.0)
}

pub fn draw(panels: &[(String, Vec<Bar>)]) -> String {
    let (mut bars, mut y) = (String::new(), 30.0);
    for (title, panel) in panels {
        y += ROW * 1.5;
        let _ = writeln!(bars, r#"<text x="10" y="{y}" font-weight="bold">{title}</text>"#);
        for Bar { name, median_ms, ours, overlapped } in panel {
            y += ROW;
            let (colour, note) = match (overlapped, ours) {
                (true, _) => (OVERLAP, ", two jobs at once"),
                (false, true) => (OURS, ""),
                (false, false) => (PEER, ""),
            };
            let (end, top, value) = (x(*median_ms), y - 11.0, figure(*median_ms));
            let _ = writeln!(
                bars,
                r#"<text x="{}" y="{y}" text-anchor="end">{name}</text><rect x="{LEFT}" y="{top}" width="{:.1}" height="14" fill="{colour}"/><text x="{:.1}" y="{y}">{value} ms{note}</text>"#,
                LEFT - 8.0,
                end - LEFT,
                end + 6.0
            );
        }
    }
    let height = y + ROW;
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" font-family="sans-serif" font-size="12" fill="#1c2329">
<title>Median time from a fault to the successor job, on a log scale</title>
<rect width="100%" height="100%" fill="#fff"/>
"##
    );
    for (ms, label) in [
        (0.1, "0.1 ms"),
        (1.0, "1 ms"),
        (10.0, "10 ms"),
        (100.0, "100 ms"),
        (1e3, "1 s"),
        (1e4, "10 s"),
    ] {
        let at = x(ms);
        let _ = writeln!(
            svg,
            r##"<path d="M{at} 30V{height}" stroke="#e2e6ea"/><text x="{at}" y="22" text-anchor="middle">{label}</text>"##
        );
    }
    svg + &bars + "</svg>\n"
}
