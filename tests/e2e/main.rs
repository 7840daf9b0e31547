//! Behaviour through the real loader. Each test runs programs in a scratch world of its own.

mod world;

mod activation;
mod cases;
mod real_drivers;
mod requests;
