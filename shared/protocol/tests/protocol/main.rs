#![cfg(test)]

mod cloudformation;
mod errors;
mod events;
mod reader;
