//! The real template and binaries on ministack. The tests that need the tools are ignored unless
//! infra/test runs them.

mod acceptance;
mod archive;
mod chaos;
mod closed;
mod commands;
mod contract;
mod events;
mod lifecycle;
mod multicloud;
mod outage;
mod roles;
mod samples;
mod support;
mod template;
mod upkeep;
