//! Plans what to add to a program's requests, so that they stay valid.

pub mod caps;
mod device;
pub mod heaps;
pub mod instance;
pub mod mask;
mod obstacle;
mod request;

pub use caps::DeviceCaps;
pub use device::{Additions, Plan, plan};
pub use mask::Mask;
pub use obstacle::Obstacle;
pub use request::{ChainNode, InstanceConfig, Request};
