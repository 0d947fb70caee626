//! What the process needs from the machine, whatever it indexes.

pub mod clock;
pub mod data_folder;
pub mod loopback;
pub mod metrics;
pub mod priority;
pub mod web;
