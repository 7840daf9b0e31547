//! The Windows build, driven through Wine: Linux's own tests of selection, features and masks, and Windows' habits.

// Linux's other tests use the rest of what is shared.
#![allow(dead_code)]

#[path = "../rig/needs.rs"]
mod needs;
#[path = "../world/mod.rs"]
mod world;

const ON_WINE: bool = true;

#[path = "../e2e/additions.rs"]
mod additions;
#[path = "../e2e/cases.rs"]
mod cases;
#[path = "../e2e/choices.rs"]
mod choices;
#[path = "../e2e/masks.rs"]
mod masks;
#[path = "../e2e/policy.rs"]
mod policy;
#[path = "../e2e/requests.rs"]
mod requests;

mod delivery;
mod drivers;
mod habits;
mod real;
