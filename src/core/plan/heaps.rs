//! Shrinks a device's memory heaps to a cap.
//!
//! Programs add heaps up, so it is their sum that comes to the cap. Take a card with 8 GiB of video
//! memory, a BAR heap of 256 MiB and 16 GiB on the host. Under a cap of 4 GiB, the first heap becomes
//! 3.75 GiB. The BAR heap stays, since programs know it by its size, and so does the host's.
//! Under a cap of 512 MiB or less, the BAR heap would no longer be the smallest, so it shrinks too.

use crate::core::device::Heap;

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
    if layout.total(real) <= cap {
        return real.to_vec();
    }
    let counted: Vec<usize> = (0..real.len())
        .filter(|index| layout.counts(&real[*index]) && real[*index].size > 0)
        .collect();
    if layout == Layout::Dedicated
        && let Some(heaps) = shrink_around_bar(real, &counted, cap)
    {
        return heaps;
    }
    share_out(real, &counted, cap)
}

/// `None` if there is no BAR heap, or if it would not stay the smallest, by which programs know it too.
fn shrink_around_bar(real: &[Heap], counted: &[usize], cap: u64) -> Option<Vec<Heap>> {
    let bar = *counted.iter().min_by_key(|index| real[**index].size)?;
    let bar_size = real[bar].size;
    let mut others = counted.to_vec();
    others.retain(|index| *index != bar);
    if bar_size > LARGEST_BAR || others.is_empty() {
        return None;
    }
    let heaps = share_out(real, &others, cap.checked_sub(bar_size)?);
    let stays_smallest = others.iter().all(|index| heaps[*index].size > bar_size);
    stays_smallest.then_some(heaps)
}

/// Gives `room` to the heaps at `places`, in proportion to their sizes. Each takes its share of what is
/// left, so that rounding loses nothing.
fn share_out(real: &[Heap], places: &[usize], mut room: u64) -> Vec<Heap> {
    let size_at = |index: &usize| u128::from(real[*index].size);
    let mut unshared: u128 = places.iter().map(size_at).sum();
    let mut heaps = real.to_vec();
    for index in places {
        let share = u128::from(room) * size_at(index) / unshared;
        unshared -= size_at(index);
        let heap = &mut heaps[*index];
        heap.size = (share as u64).clamp(1, heap.size);
        room = room.saturating_sub(heap.size);
    }
    heaps
}

/// A heap's budget and usage, within its new size. ggml subtracts one from the other, unchecked.
pub fn fit_budget(size: u64, budget: u64, usage: u64) -> (u64, u64) {
    let budget = budget.min(size).max(1);
    (budget, usage.min(budget))
}
