//! The planner and the chain copier, with the property test's checks.

#![no_main]

#[path = "../../tests/core/random_chain.rs"]
mod random_chain;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    random_chain::check(bytes);
});
