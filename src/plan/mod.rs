//! Plans what to add to a program's requests, so that they stay valid.

#![forbid(unsafe_code)]

mod device;
pub mod instance;
pub mod mask;
mod obstacle;
mod request;

pub use device::{Additions, Plan, plan};
pub use mask::Mask;
pub use obstacle::Obstacle;
pub use request::{InstanceTerms, Link, Request};
