//! The page, as a user sees it in Chromium, and the simulator's requests behind it.

mod limits;
mod live;
mod own_run;
mod site;
mod sizes;

use super::browser::Browser;
use super::{BINARY, Demo};

const LEADER: &str = "#stat-leader b";
const MARKUP: &str = "<img src=x onerror=alert(1)>";
const RIGHT: &str = "\u{e014}";
const LEFT: &str = "\u{e012}";
const END: &str = "\u{e010}";
const ENTER: &str = "\u{e007}";
const ESCAPE: &str = "\u{e00c}";

/// A dashboard with the least cluster behind it, for what needs only the simulator.
fn simulator() -> Demo {
    let demo = Demo::spawn(BINARY, &["--nodes", "1"]);
    testkit::wait_for("the dashboard answers", || demo.site.http("GET /"));
    demo
}

impl Browser {
    /// Follows a link within the page.
    fn go(&self, link: &str) {
        self.run(&format!("location.hash = {}", serde_json::json!(link)));
    }

    /// Waits until the legend is exactly this.
    #[track_caller]
    fn wait_for_counts(&self, counts: &[&str]) {
        testkit::poll(testkit::PATIENCE, || (self.texts("#counts li") == counts).then_some(()));
        assert_eq!(self.texts("#counts li"), counts, "{:?}", self.texts("#problem"));
    }

    /// Each step's caption, from the first to the last.
    fn captions(&self) -> Vec<String> {
        let script = "
            const slider = document.querySelector('#transport input');
            return Array.from({ length: Number(slider.max) }, (_, step) => {
              slider.value = step + 1;
              slider.dispatchEvent(new Event('input'));
              return document.querySelector('#caption').lastChild.textContent;
            });";
        serde_json::from_value(self.run(script)).unwrap()
    }
}
