//! Which devices a program gets, and in which order.

pub mod cases;
mod default_gpu;
mod fallbacks;
mod keys;
mod known_programs;
mod landing;
mod named_gpus;
mod real_drivers;
mod real_programs;
