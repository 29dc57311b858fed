//! What a fence agent says of itself.

/// Agents whose `off` succeeds with the host still running, by design.
const SWITCH_NOTHING: [&str; 2] = ["fence_heuristics_", "fence_evacuate"];
const NEEDS_UNFENCING: &str = "needs each host to be unfenced first, which hustings does not do, so \
    its `off` could succeed and change nothing; use an agent that switches the power";
const NOT_A_SWITCH: &str = "switches no host off; use an agent that switches the power";

/// An agent's answer to `action=metadata`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Metadata {
    /// The option that names the plug, if one must be given.
    pub plug: Option<&'static str>,
    /// Why a success of `off` would prove nothing.
    pub flaw: Option<&'static str>,
}

impl Metadata {
    pub fn parse(xml: &[u8]) -> Self {
        let xml = String::from_utf8_lossy(xml).replace('\'', "\"");
        let has = |element: &str, attributes: &[&str]| {
            let tags =
                xml.split('<').filter_map(|rest| rest.split_once('>')?.0.strip_prefix(element));
            let mut tags = tags.filter(|tag| tag.starts_with(char::is_whitespace));
            tags.any(|tag| attributes.iter().all(|attribute| tag.contains(attribute)))
        };
        let plug = ["plug", "port"]
            .into_iter()
            .find(|name| has("parameter", &[&format!("name=\"{name}\""), "required=\"1\""]));
        let is_named = |name: &&str| has("resource-agent", &[&format!("name=\"{name}")]);
        let flaw = if has("action", &["name=\"on\"", "automatic=\"1\""]) {
            Some(NEEDS_UNFENCING)
        } else {
            SWITCH_NOTHING.iter().any(is_named).then_some(NOT_A_SWITCH)
        };
        Self { plug, flaw }
    }

    /// The flaw that an agent's name or text shows, without running it. The `ClusterLabs` library
    /// makes `on` automatic for those with the option `fabric_fencing`.
    pub fn flaw_in_program(name: &str, text: &[u8]) -> Option<&'static str> {
        if SWITCH_NOTHING.iter().any(|prefix| name.starts_with(prefix)) {
            return Some(NOT_A_SWITCH);
        }
        let fabric = String::from_utf8_lossy(text).contains("\"fabric_fencing\"");
        fabric.then_some(NEEDS_UNFENCING).or_else(|| Self::parse(text).flaw)
    }
}
