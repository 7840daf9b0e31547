//! The inventories' form on disk: a line with a checksum, then the body. The checksum covers the name
//! of the format, so a damaged file and one of an unknown format fail the same test.

use crate::core::skip::inventory::Inventory;
use crate::core::text::fingerprint;

/// Raise it with any change to `Inventory` or to `DeviceInfo`.
const FORMAT: &[u8] = b"vkpick drivers 8\n";

pub fn encode(inventories: &[Inventory]) -> Vec<u8> {
    let body = postcard::to_allocvec(inventories).unwrap_or_default();
    [checksum(&body).as_bytes(), b"\n", &body].concat()
}

/// `None` if the file is of no use.
pub fn decode(bytes: &[u8]) -> Option<Vec<Inventory>> {
    let line_end = bytes.iter().position(|byte| *byte == b'\n')?;
    let body = &bytes[line_end + 1..];
    if bytes[..line_end] != *checksum(body).as_bytes() {
        return None;
    }
    postcard::from_bytes(body).ok()
}

fn checksum(body: &[u8]) -> String {
    fingerprint(&[FORMAT, body].concat())
}
