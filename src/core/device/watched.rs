//! A device that notes whether it gave an answer that cannot be trusted.
//!
//! A device whose driver fails to list its extensions is still of use to a task that never needs
//! them. So a task wraps its devices, asks what it likes, and then looks at `has_failed`. The note
//! lasts only as long as the wrapper, so one task's questions never change another's result.

use std::cell::Cell;

use super::ids::{Node, Pci};
use super::{Device, Driver, Heap, Identity, Question, Screen};
use crate::core::registry::Feature;

pub struct Watched<'a> {
    device: &'a dyn Device,
    has_failed: Cell<bool>,
}

impl<'a> Watched<'a> {
    pub fn new(device: &'a impl Device) -> Self {
        Self {
            device,
            has_failed: Cell::new(false),
        }
    }

    pub fn all(devices: &'a [impl Device]) -> Vec<Self> {
        devices.iter().map(Self::new).collect()
    }

    /// Whether it has been asked for an unreadable fact.
    pub fn has_failed(&self) -> bool {
        self.has_failed.get()
    }

    /// Passes an answer on. It is judged once it is given, because giving it may be what fails.
    fn note<T>(&self, question: Question<'_>, answer: T) -> T {
        if self.device.is_unreadable(question) {
            self.has_failed.set(true);
        }
        answer
    }
}

impl Device for Watched<'_> {
    fn identity(&self) -> &Identity {
        self.device.identity()
    }

    fn driver(&self) -> Option<&Driver> {
        self.note(Question::Driver, self.device.driver())
    }

    fn pci(&self) -> Option<Pci> {
        self.note(Question::Pci, self.device.pci())
    }

    fn nodes(&self) -> &[Node] {
        self.note(Question::Nodes, self.device.nodes())
    }

    fn memory(&self) -> u64 {
        self.note(Question::Memory, self.device.memory())
    }

    fn heaps(&self) -> Vec<Heap> {
        self.note(Question::Memory, self.device.heaps())
    }

    fn max_allocation(&self) -> Option<u64> {
        self.note(Question::MaxAllocation, self.device.max_allocation())
    }

    fn extensions(&self) -> Vec<String> {
        self.note(Question::Extensions, self.device.extensions())
    }

    fn lists_extension(&self, name: &str) -> bool {
        self.note(Question::Extensions, self.device.lists_extension(name))
    }

    fn supports(&self, feature: &Feature) -> bool {
        self.note(Question::Feature(feature), self.device.supports(feature))
    }

    fn is_robust_after_bind(&self) -> bool {
        self.note(
            Question::RobustAfterBind,
            self.device.is_robust_after_bind(),
        )
    }

    fn display(&self) -> Option<bool> {
        self.note(Question::Display, self.device.display())
    }

    fn screen(&self) -> Screen {
        self.note(Question::Display, self.device.screen())
    }

    fn is_boot_device(&self) -> bool {
        self.note(Question::Boot, self.device.is_boot_device())
    }

    fn fails_to_list_extensions(&self) -> bool {
        self.device.fails_to_list_extensions()
    }
}
