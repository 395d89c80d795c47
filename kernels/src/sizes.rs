//! The list of orders that get kernels of their own.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::str::FromStr;

use lanesolve_ops::Scalar;

use crate::schedule::MAX_N;

/// The orders to specialise the catalogue for, such as `2-8,12`. `default` stands for the default
/// catalogue's, and `rivals` adds other GPU schedules for a benchmark to try. Every order
/// is solved whatever the list says, by a slower kernel if need be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sizes {
    pub(crate) has_defaults: bool,
    pub(crate) has_rivals: bool,
    has_complex: bool,
    pub(crate) listed: BTreeSet<u32>,
}

/// An item of a list of sizes that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "bad size {0:?}: expected a number from 1 to {MAX_N}, a rising range such as 2-8, or `default`"
)]
pub struct SizesError(String);

impl Default for Sizes {
    fn default() -> Self {
        Self { has_defaults: true, has_rivals: false, has_complex: true, listed: BTreeSet::new() }
    }
}

impl Sizes {
    /// The orders that the list names one by one, rising.
    pub fn listed(&self) -> impl Iterator<Item = u32> {
        self.listed.iter().copied()
    }

    /// The same list, for a catalogue with or without kernels for complex numbers.
    pub fn with_complex(self, has_complex: bool) -> Self {
        Self { has_complex, ..self }
    }

    /// The types of number that get kernels.
    pub(crate) fn scalars(&self) -> impl Iterator<Item = Scalar> {
        let all = [Scalar::F64, Scalar::F32, Scalar::C64, Scalar::C32];
        all.into_iter().filter(|scalar| self.has_complex || !scalar.is_complex())
    }

    /// The orders that get a kernel of their own, each as a range. None is above `limit`.
    pub(crate) fn exact(
        &self,
        is_default: impl Fn(u32) -> bool,
        limit: u32,
    ) -> impl Iterator<Item = RangeInclusive<u32>> {
        (1..=limit)
            .filter(move |n| self.listed.contains(n) || (self.has_defaults && is_default(*n)))
            .map(|n| n..=n)
    }
}

/// The ranges of orders between these bounds: `[0, 8, 32]` gives 1 to 8 and 9 to 32.
pub(crate) fn classes(bounds: &[u32]) -> impl Iterator<Item = RangeInclusive<u32>> {
    bounds.windows(2).map(|pair| pair[0] + 1..=pair[1])
}

impl FromStr for Sizes {
    type Err = SizesError;

    fn from_str(list: &str) -> Result<Self, SizesError> {
        let mut sizes = Self { has_defaults: list.trim().is_empty(), ..Self::default() };
        for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let order = |text: &str| text.trim().parse().ok().filter(|n| (1..=MAX_N).contains(n));
            let (low, high) = item.split_once('-').unwrap_or((item, item));
            match (order(low), order(high)) {
                (Some(low), Some(high)) if low <= high => sizes.listed.extend(low..=high),
                _ if item == "default" => sizes.has_defaults = true,
                _ if item == "rivals" => sizes.has_rivals = true,
                _ => return Err(SizesError(item.to_owned())),
            }
        }
        Ok(sizes)
    }
}

#[cfg(test)]
mod tests {
    use super::Sizes;

    #[test]
    fn lists_take_numbers_ranges_and_the_defaults() {
        let sizes: Sizes = "12, 2-4,default,3".parse().unwrap();
        assert_eq!(sizes.listed().collect::<Vec<_>>(), [2, 3, 4, 12]);
        assert!(sizes.has_defaults);
        assert_eq!("".parse(), Ok(Sizes::default()));
    }

    #[test]
    fn a_bad_item_is_named() {
        for item in ["0", "257", "8-2", "2-", "four", "1-99999999999"] {
            let message = format!("3,{item}").parse::<Sizes>().unwrap_err().to_string();
            assert!(message.contains(&format!("{item:?}")) && message.contains("256"), "{message}");
        }
    }
}
