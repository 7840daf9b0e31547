//! The entry points that the Vulkan loader calls.
//!
//! `hooks` hands them to the loader. In the order of a program's calls, they are in `skip`,
//! `instance`, `enumerate`, `queries` and `device`. What they share is in `state`.
//!
//! # Safety
//!
//! Two contracts make the hooks sound, and each `unsafe` block names the one that it rests on.
//! - *Vulkan's*: the caller passes valid handles and pointers, as the command's specification demands.
//! - *The loader's*: create calls carry its link nodes, and handles start with a dispatch pointer.
//!
//! Our own work runs inside `guarded`. The program's call goes down outside it, so a panic costs
//! our changes and never repeats or loses the call.

mod abi;
pub mod chain;
mod debug;
mod device;
mod enumerate;
mod guard;
mod hooks;
mod instance;
mod masks;
mod neighbours;
mod next;
mod queries;
mod recorder;
mod request;
mod setup;
mod skip;
mod snapshot;
mod state;
mod trial;
mod usage;
