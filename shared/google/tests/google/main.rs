//! The Google kinds, through the real engine, against the simulator.
#![cfg(test)]

mod access;
mod compute;
mod confidential;
mod dataproc;
mod every_field;
mod gke_aws;
mod gke_aws_defaults;
mod support;
