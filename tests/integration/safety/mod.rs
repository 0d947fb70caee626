//! Under default settings, strangers read nothing that is not theirs, and nothing looks better than it is.

mod pages;
mod secrets;
mod trust;
