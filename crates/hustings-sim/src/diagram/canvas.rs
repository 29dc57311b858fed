//! The few SVG shapes that diagrams and plots need. All text passes through [`escape`].

pub(crate) const INK: &str = "#1f2933";
pub(crate) const MUTED: &str = "#616e7c";
pub(crate) const FAINT: &str = "#e4e7eb";
// These stay apart for readers who are colour-blind (Okabe and Ito).
pub(crate) const BLUE: &str = "#0072b2";
pub(crate) const ORANGE: &str = "#e69f00";
pub(crate) const GREEN: &str = "#009e73";
pub(crate) const RED: &str = "#d55e00";
pub(crate) const PINK: &str = "#cc79a7";
pub(crate) const SKY: &str = "#56b4e9";

/// About how wide a letter of the default size is.
pub(crate) const LETTER: f64 = 6.8;

/// Across, and down.
pub(crate) type Point = (f64, f64);

/// How a text is set.
#[derive(Clone, Copy)]
pub(crate) enum Set {
    Left,
    Middle,
    Right,
    Bold,
    BoldMiddle,
    Title,
}

#[derive(Default)]
pub(crate) struct Canvas(Vec<String>);

impl Canvas {
    pub fn line(&mut self, points: &[Point], colour: &str, width: f64, dashed: bool) {
        let (points, dash) = (list(points), if dashed { r#" stroke-dasharray="4 3""# } else { "" });
        self.0.push(format!(
            r#"<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="{width}"{dash}/>"#
        ));
    }

    pub fn polygon(&mut self, points: &[Point], colour: &str) {
        self.0.push(format!(r#"<polygon points="{}" fill="{colour}"/>"#, list(points)));
    }

    pub fn bar(&mut self, (x, y): Point, (width, height): Point, colour: &str) {
        self.0.push(format!(
            r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" rx="3" fill="{colour}"/>"#
        ));
    }

    pub fn dot(&mut self, (x, y): Point, colour: &str) {
        self.0.push(format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="3.5" fill="{colour}"/>"#));
    }

    /// Writes a text whose letters are centred on the height of `at`.
    pub fn text(&mut self, (x, y): Point, text: &str, colour: &str, set: Set) {
        let style = match set {
            Set::Left => "",
            Set::Middle => r#" text-anchor="middle""#,
            Set::Right => r#" text-anchor="end""#,
            Set::Bold => r#" font-weight="bold""#,
            Set::BoldMiddle => r#" font-weight="bold" text-anchor="middle""#,
            Set::Title => r#" font-weight="bold" font-size="15""#,
        };
        let (y, text) = (y + 4.0, escape(text));
        self.0.push(format!(r#"<text x="{x:.1}" y="{y:.1}" fill="{colour}"{style}>{text}</text>"#));
    }

    /// Writes a centred text on white, to be read over lines.
    pub fn tag(&mut self, (x, y): Point, text: &str, colour: &str) {
        let width = LETTER * real(text.len()) + 2.0;
        self.bar((x - width / 2.0, y - 7.0), (width, 14.0), "#fff");
        self.text((x, y), text, colour, Set::Middle);
    }

    /// The file. Its white ground keeps it readable on a dark page.
    pub fn finish(self, title: &str, (width, height): Point) -> String {
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0}" height="{height:.0}" viewBox="0 0 {width:.0} {height:.0}" role="img" font-family="Helvetica, Arial, sans-serif" font-size="12">
<title>{}</title>
<rect width="100%" height="100%" fill="#fff"/>
{}
</svg>
"##,
            escape(title),
            self.0.join("\n")
        )
    }
}

fn list(points: &[Point]) -> String {
    points.iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect::<Vec<_>>().join(" ")
}

fn escape(text: &str) -> String {
    // XML has no way to write these.
    let text = text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// A count or a time as a length.
#[expect(clippy::cast_precision_loss, reason = "a picture shows a few digits")]
pub(crate) fn real(number: impl TryInto<u64>) -> f64 {
    number.try_into().unwrap_or(0) as f64
}
