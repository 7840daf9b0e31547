//! Keeping drivers from being loaded.

mod faults;
mod inventory;
mod layer;
mod run;
mod sleeping_card;
