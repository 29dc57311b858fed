//! Lists of numbers, as arguments give them.

use std::str::FromStr;

use hustings_core::MemberId;
use hustings_sim::Election;

/// Numbers and ranges between commas, such as `3,32,5`, `0..7` or `8-1`. A range has both its ends.
#[derive(Clone, Default)]
pub struct List(pub Vec<u32>);

impl FromStr for List {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut numbers = Vec::new();
        for item in text.split([',', ' ']).filter(|item| !item.is_empty()) {
            let (first, last) =
                item.split_once("..").or_else(|| item.split_once('-')).unwrap_or((item, item));
            let (Ok(first), Ok(last)) = (first.parse::<u32>(), last.parse::<u32>()) else {
                return Err(format!("{item:?} is not a whole number, or a range such as 0..7"));
            };
            if numbers.len() + first.abs_diff(last) as usize >= Election::MAX_MEMBERS {
                return Err(format!("the list is past the limit of {}", Election::MAX_MEMBERS));
            }
            if first <= last {
                numbers.extend(first..=last);
            } else {
                numbers.extend((last..=first).rev());
            }
        }
        if numbers.is_empty() {
            return Err("the list is empty; write it as in 3,32,5 or 0..7".into());
        }
        Ok(Self(numbers))
    }
}

impl List {
    pub fn ids(&self) -> impl Iterator<Item = MemberId> {
        self.0.iter().copied().map(MemberId)
    }
}
