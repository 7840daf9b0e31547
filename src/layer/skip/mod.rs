//! `skip_drivers` in the layer. The `pre_instance` hooks make the `choice`, and give it to the loader as its `filter`.
//! The drivers that do load leave some `cards` closed.
pub mod cards;
pub mod choice;
pub mod filter;
pub mod loss;
pub mod pre_instance;
pub mod stale_inventory;
