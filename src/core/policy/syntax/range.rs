//! Comparisons of versions and sizes, such as `">=1.1, <1.3"`.

use std::cmp::Ordering::{self, Equal, Greater, Less};

type Accepted = &'static [Ordering];

pub const AT_LEAST: Accepted = &[Equal, Greater];
pub const SERIES: Accepted = &[Equal];

const OPERATORS: [(&str, Accepted); 6] = [
    (">=", AT_LEAST),
    ("<=", &[Less, Equal]),
    ("==", SERIES),
    (">", &[Greater]),
    ("<", &[Less]),
    ("=", SERIES),
];

/// Needs a unit. Graphics memory is sold in powers of two, so `GB` means `GiB`.
pub fn bytes_in(size: &str) -> Option<u64> {
    if !size
        .to_ascii_uppercase()
        .contains(['K', 'M', 'G', 'T', 'P'])
    {
        return None;
    }
    let size = match size.strip_prefix('.') {
        Some(fraction) if fraction.starts_with(char::is_numeric) => format!("0.{fraction}"),
        _ => size.to_owned(),
    };
    parse_size::Config::new()
        .with_binary()
        .parse_size(size)
        .ok()
}

/// Bounds that must all hold. A bound compares only as many parts as it has, so 535.183 equals 535.
#[derive(Clone, Debug)]
pub struct Range(Vec<(Accepted, Vec<u64>)>);

impl Range {
    pub fn of_versions(text: &str, bare: Accepted) -> Option<Self> {
        Self::parse(text, bare, |version| {
            version.split('.').map(|part| part.parse().ok()).collect()
        })
    }

    pub fn of_sizes(text: &str) -> Option<Self> {
        Self::parse(text, AT_LEAST, |size| Some(vec![bytes_in(size)?]))
    }

    fn parse(text: &str, bare: Accepted, parts: fn(&str) -> Option<Vec<u64>>) -> Option<Self> {
        let bound = |text: &str| {
            let text = text.trim();
            let stated = OPERATORS
                .iter()
                .find_map(|(sign, accepted)| Some((*accepted, text.strip_prefix(sign)?)));
            let (accepted, operand) = stated.unwrap_or((bare, text));
            Some((accepted, parts(operand.trim())?))
        };
        text.split(',').map(bound).collect::<Option<_>>().map(Self)
    }

    pub fn contains(&self, actual: &[impl Copy + Into<u64>]) -> bool {
        self.0.iter().all(|(accepted, bound)| {
            let padded = actual
                .iter()
                .map(|part| (*part).into())
                .chain(std::iter::repeat(0));
            accepted.contains(&padded.take(bound.len()).cmp(bound.iter().copied()))
        })
    }
}
