//! Keeping drivers from being loaded.

mod closed_cards;
mod faults;
mod inventory;
mod launches;
mod layer;
mod run;
mod sleeping_card;
