//! Headless Chromium, driven over the `WebDriver` protocol with curl.

use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};
use tempfile::TempDir;
use testkit::{PATIENCE, Process, free_port, has_tools, poll, wait_for, which};

pub fn has_browser() -> bool {
    has_tools(&["chromium", "chromedriver", "curl"])
}

pub struct Browser {
    session: String,
    _driver: Process,
    folder: TempDir,
    /// Chromium is heavy, so the tests take turns.
    _turn: MutexGuard<'static, ()>,
}

fn call(method: &str, url: &str, body: &Value) -> Option<Value> {
    let mut curl = Command::new("curl");
    curl.args(["--silent", "--noproxy", "*", "--max-time", "300", "--request", method, url]);
    let outcome = testkit::run(curl.args(["--json", "@-"]), &body.to_string());
    outcome.succeeded().then(|| outcome.json()["value"].take())
}

impl Browser {
    pub fn open(url: &str) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let (port, folder) = (free_port(), TempDir::new().unwrap());
        let mut driver = Command::new("chromedriver");
        driver.arg(format!("--port={port}")).env("TMPDIR", folder.path());
        let driver = Process::spawn(&driver, &folder.path().join("log"));
        let arguments = [
            "--headless=new",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-component-update",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--window-size=1440,1200",
        ];
        let prefs = json!({ "download.default_directory": folder.path() });
        let options = json!({ "binary": which("chromium"), "args": arguments, "prefs": prefs });
        let wishes = json!({ "capabilities": { "alwaysMatch": {
            "goog:chromeOptions": options,
            "goog:loggingPrefs": { "browser": "SEVERE" },
            "timeouts": { "script": 240_000 },
        }}});
        let base = format!("http://127.0.0.1:{port}/session");
        let answer = wait_for("chromedriver answers", || call("POST", &base, &wishes));
        let id = answer["sessionId"].as_str().unwrap_or_else(|| panic!("no browser: {answer}"));
        let browser =
            Self { session: format!("{base}/{id}"), _driver: driver, folder, _turn: turn };
        browser.visit(url);
        browser
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: &Value) -> Value {
        let answer = call("POST", &format!("{}/{path}", self.session), body).unwrap();
        assert!(answer.get("error").is_none(), "{path} {body}: {}", answer["message"]);
        answer
    }

    /// Chromium drops its requests when the machine's interfaces change, as in the Compose test.
    pub fn visit(&self, url: &str) {
        testkit::wait_until("the page loads", || {
            // From the same page, an address with a `#` would load nothing.
            self.post("url", &json!({ "url": "about:blank" }));
            self.post("url", &json!({ "url": url }));
            let (network, scripts) = self.log();
            assert!(scripts.is_empty(), "{scripts:?}");
            !network.iter().any(|line| line.contains("ERR_NETWORK_CHANGED"))
        });
    }

    /// Runs a function's body in the page. A promise is waited for.
    #[track_caller]
    pub fn run(&self, script: &str) -> Value {
        self.post("execute/sync", &json!({ "script": script, "args": [] }))
    }

    /// The text of all that a selector names and a user can see.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        // Chromium calls a hidden SVG group visible, though it has no box.
        let seen = "e.checkVisibility() && getComputedStyle(e).display !== 'none'";
        let script = format!("return {all}.filter(e => {seen}).map(e => e.textContent)");
        serde_json::from_value(self.run(&script)).unwrap()
    }

    #[track_caller]
    pub fn wait_for(&self, selector: &str, text: &str) {
        let shown = || self.texts(selector).iter().any(|it| it.contains(text)).then_some(());
        let found = poll(PATIENCE, shown).is_some();
        assert!(
            found,
            "{selector} shows {:?}, not {text:?}; {:?}",
            self.texts(selector),
            self.errors()
        );
    }

    #[track_caller]
    pub fn wait_for_none(&self, selector: &str) {
        testkit::wait_until(&format!("{selector} is gone"), || self.texts(selector).is_empty());
    }

    /// The element, once it can be used. An option is hidden until its list opens.
    #[track_caller]
    fn element(&self, selector: &str) -> Value {
        let script = format!(
            "const it = document.querySelector({});
             const control = it?.closest('select') ?? it;
             return control?.checkVisibility() && !control.disabled ? it : null",
            json!(selector)
        );
        let found = poll(PATIENCE, || Some(self.run(&script)).filter(Value::is_object));
        found.unwrap_or_else(|| panic!("{selector} cannot be used; {:?}", self.errors()))
    }

    #[track_caller]
    fn on(&self, selector: &str, action: &str, body: &Value) {
        let found = self.element(selector);
        let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.post(&format!("element/{id}/{action}"), body);
    }

    #[track_caller]
    pub fn hover(&self, selector: &str) {
        let origin = self.element(selector);
        let moves = [json!({ "type": "pointerMove", "origin": origin, "x": 0, "y": 0 })];
        let mouse = json!({ "type": "pointer", "id": "mouse", "actions": moves });
        self.post("actions", &json!({ "actions": [mouse] }));
    }

    /// Types over all that a field holds.
    #[track_caller]
    pub fn replace(&self, selector: &str, text: &str) {
        // Control and A, and then no key held.
        self.type_in(selector, &format!("\u{e009}a\u{e000}{text}"));
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.on(selector, "click", &json!({}));
    }

    #[track_caller]
    pub fn type_in(&self, selector: &str, text: &str) {
        self.on(selector, "value", &json!({ "text": text }));
    }

    /// What the console has complained of since the last call: exceptions, and breaches of the CSP.
    pub fn errors(&self) -> Vec<String> {
        self.log().1
    }

    /// The errors since the last call: the network's, and all others.
    fn log(&self) -> (Vec<String>, Vec<String>) {
        let entries = self.post("se/log", &json!({ "type": "browser" }));
        let lines = |network| {
            let entries = entries.as_array().unwrap().iter();
            let wanted = entries.filter(|it| (it["source"] == "network") == network);
            wanted.map(|entry| entry["message"].to_string()).collect()
        };
        (lines(true), lines(false))
    }

    pub fn download(&self, extension: &str) -> PathBuf {
        wait_for("a download", || {
            let mut files = self.folder.path().read_dir().ok()?.flatten().map(|it| it.path());
            files.find(|file| file.extension().is_some_and(|it| it == extension))
        })
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let errors = if std::thread::panicking() { Vec::new() } else { self.errors() };
        call("DELETE", &self.session, &json!({}));
        assert!(errors.is_empty(), "the page reported {errors:#?}");
    }
}
