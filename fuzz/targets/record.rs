//! Any bytes as the record that `vkpick ps` reads from another process.

#![no_main]

use vkpick::core::record::format::{CAPACITY, decode, encode, with_header};

fn check(bytes: &[u8]) {
    // The command reads no more than this.
    let bytes = &bytes[..bytes.len().min(CAPACITY)];
    let Ok(contents) = decode(bytes) else {
        return;
    };
    let encoded = encode(&mut contents.clone());
    assert_eq!(decode(&encoded), Ok(contents));
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check(bytes);
    // Few inputs would get past the checksum by themselves.
    check(&with_header(bytes));
});
