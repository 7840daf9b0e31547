//! The Windows build, driven through Wine: Linux's own tests of selection, features and masks, and what is particular to Windows.

// Linux's other tests use the rest of what is shared.
#![allow(dead_code)]

#[path = "../rig/needs.rs"]
mod needs;
#[path = "../world/mod.rs"]
mod world;

const ON_WINE: bool = true;

#[path = "../e2e/features/additions.rs"]
mod additions;
#[path = "../e2e/selection/cases.rs"]
mod cases;
#[path = "../e2e/policy/files.rs"]
mod files;
#[path = "../e2e/selection/keys.rs"]
mod keys;
#[path = "../e2e/policy/log.rs"]
mod log;
#[path = "../e2e/masks/queries.rs"]
mod masks;
#[path = "../e2e/overrides/precedence.rs"]
mod precedence;
#[path = "../e2e/features/requests.rs"]
mod requests;
#[path = "../e2e/policy/sections.rs"]
mod sections;

mod delivery;
mod drivers;
mod platform;
mod real;
