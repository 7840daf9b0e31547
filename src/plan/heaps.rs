//! Shrinks a device's memory heaps to a cap.
//!
//! Programs add heaps up, so it is their sum that comes to the cap. Take a card with 8 GiB of video
//! memory, a BAR heap of 256 MiB and 16 GiB on the host. Under a cap of 4 GiB, the first heap becomes
//! 3.75 GiB. The BAR heap stays, since programs know it by its size, and so does the host's.

use crate::device::Heap;

/// A second device-local heap of at most this size is the window through which the host reaches the card.
const LARGEST_BAR: u64 = 1 << 30;

/// Which heaps make up a device's memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// A card has memory of its own, in the device-local heaps.
    #[default]
    Dedicated,
    /// An integrated or software device has the system's, in all heaps.
    Shared,
}

impl Layout {
    fn counts(self, heap: &Heap) -> bool {
        self == Self::Shared || heap.is_device_local
    }

    pub fn total(self, heaps: &[Heap]) -> u64 {
        let counted = heaps.iter().filter(|heap| self.counts(heap));
        counted.map(|heap| heap.size).fold(0, u64::saturating_add)
    }
}

/// No heap grows or becomes empty.
pub fn shrink(real: &[Heap], layout: Layout, cap: u64) -> Vec<Heap> {
    let mut heaps = real.to_vec();
    if layout.total(real) <= cap {
        return heaps;
    }
    let mut counted: Vec<&mut Heap> = heaps
        .iter_mut()
        .filter(|heap| layout.counts(heap) && heap.size > 0)
        .collect();
    let mut room = cap;
    if layout == Layout::Dedicated
        && let Some(bar) = find_bar(&counted)
        // Under a still smaller cap, it must shrink too.
        && counted[bar].size < cap
    {
        room -= counted.remove(bar).size;
    }
    share_out(&mut counted, room);
    heaps
}

fn find_bar(heaps: &[&mut Heap]) -> Option<usize> {
    let smallest = (0..heaps.len()).min_by_key(|index| heaps[*index].size)?;
    let size = heaps[smallest].size;
    (size <= LARGEST_BAR && heaps.iter().any(|other| other.size > size)).then_some(smallest)
}

/// In proportion to their sizes. Each takes its share of what is left, so that rounding loses nothing.
fn share_out(heaps: &mut [&mut Heap], mut room: u64) {
    let mut unshared: u128 = heaps.iter().map(|heap| u128::from(heap.size)).sum();
    for heap in heaps {
        let share = u128::from(room) * u128::from(heap.size) / unshared;
        unshared -= u128::from(heap.size);
        heap.size = (share as u64).clamp(1, heap.size);
        room = room.saturating_sub(heap.size);
    }
}

/// A heap's budget and usage, within its new size. ggml subtracts one from the other, unchecked.
pub fn fit_budget(size: u64, budget: u64, usage: u64) -> (u64, u64) {
    let budget = budget.min(size).max(1);
    (budget, usage.min(budget))
}
