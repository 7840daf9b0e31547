//! The loader's ID filters, which it applies to our list before the program sees it.

use crate::device::ids::parse_c_integer;

pub const LOADER_ID_FILTERS: [&str; 3] = [
    "VK_LOADER_DEVICE_ID_FILTER",
    "VK_LOADER_VENDOR_ID_FILTER",
    "VK_LOADER_DRIVER_ID_FILTER",
];

/// A filter is a list of IDs and of ranges such as `0x1000:0x1fff`.
pub fn admits(filter: &str, id: u32) -> bool {
    let number = |text| parse_c_integer(text).unwrap_or(0);
    for item in filter.split(',').filter(|item| !item.is_empty()) {
        let (first, last) = item.split_once(':').unwrap_or((item, item));
        if (number(first)..=number(last)).contains(&id) {
            return true;
        }
    }
    false
}
