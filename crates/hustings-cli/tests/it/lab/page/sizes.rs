//! The page can be read on a laptop, a projector and a phone, with few members and with many.

use serde_json::json;
use testkit::require;

use super::super::browser::{Browser, has_browser};
use super::{Demo, LEADER};

/// Lists what cannot be read: small type, cut-off figures, and what has left its box.
const FAULTS: &str = "
    const all = (selector) => [...document.querySelectorAll(selector)].filter(it => it.checkVisibility());
    const hasText = (it) => [...it.childNodes].some(node => node.nodeType === 3 && node.data.trim());
    const size = (it) => parseFloat(getComputedStyle(it).fontSize) * (it.getScreenCTM?.() ? Math.hypot(it.getScreenCTM().a, it.getScreenCTM().b) : 1);
    const leaves = (it, host) => {
      const [box, frame] = [it, it.closest(host)].map(element => element.getBoundingClientRect());
      return box.top < frame.top - 1 || box.bottom > frame.bottom + 1 || box.left < frame.left - 1 || box.right > frame.right + 1;
    };
    const { scrollWidth, clientWidth } = document.documentElement;
    return [...new Set([
      ...(scrollWidth > clientWidth ? [`the page is ${scrollWidth} px wide`] : []),
      ...all('body *').filter(it => hasText(it) && size(it) < 13).map(it => `${it.textContent} is ${size(it).toFixed(1)} px`),
      ...all('#headline :is(b, small), button').filter(it => it.scrollWidth > it.clientWidth + 1).map(it => `${it.textContent} is cut off`),
      ...all('.diagram .lane-name').filter(it => leaves(it, '.diagram')).map(it => `row ${it.textContent} is out of sight`),
      ...all('.seat :is(.disc, text), .card :is(button, select, input)').filter(it => it.textContent + it.value && it.getBoundingClientRect().width > 0 && leaves(it, '.card')).map(it => `${it.outerHTML.slice(0, 60)} leaves its card`),
    ])];";

#[test]
fn every_view_can_be_read_at_each_size() {
    require!(has_browser());
    let demo = Demo::start();
    let page = Browser::open(&demo.site.url());
    demo.site.post("crash/5?wait=true");
    let views = [
        ("#live", "#stat-failover small", "5 → 4"),
        ("#lessons/split-brain?step=9", "#transport output", "9 /"),
        ("#exercises/ring-list", "#next-question", "t = 1"),
        ("#script", "#narration", "the first to notice"),
        ("#run?algorithm=ring&ids=1..25&dead=25&notices=1&step=20", "#picture .carried", "1,2,3"),
        ("#compare?nodes=25", ".score b", "599"),
    ];
    page.wait_for(LEADER, "Member 4");
    for (link, selector, text) in views {
        page.go(link);
        for (width, height) in [(1440, 900), (1024, 768), (390, 844)] {
            let screen = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
            page.post(
                "goog/cdp/execute",
                &json!({ "cmd": "Emulation.setDeviceMetricsOverride", "params": screen }),
            );
            page.wait_for(selector, text);
            // The figures are laid out again a frame or two after the window.
            testkit::poll(testkit::PATIENCE, || (page.run(FAULTS) == json!([])).then_some(()));
            assert_eq!(page.run(FAULTS), json!([]), "{link} at {width}");
            if height == 768
                && ["#live", "#lessons", "#exercises"].iter().any(|it| link.starts_with(it))
            {
                let end = page.run(
                    "return document.querySelector('#transport').getBoundingClientRect().bottom",
                );
                assert!(
                    end.as_f64().unwrap() <= 768.0,
                    "{link} needs scrolling on a projector: {end}"
                );
            }
        }
    }
}
