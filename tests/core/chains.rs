//! The planner and the chain copier on random requests.

use crate::random_chain;

#[test]
fn any_chain_stays_valid_and_whole() {
    let added = std::sync::atomic::AtomicUsize::new(0);
    crate::for_seeds(3000, |rng| {
        let bytes: Vec<u8> = (0..400).map(|_| rng.u8(..)).collect();
        added.fetch_add(random_chain::check(&bytes), std::sync::atomic::Ordering::Relaxed);
    });
    assert!(added.into_inner() > 10_000, "the requests leave too little to add");
}
