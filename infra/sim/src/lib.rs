//! Simulated cloud control planes, over their real wire protocols, on a clock that can be virtual.
//!
//! The simulator shares no types with the kinds, so that it cannot repeat their mistakes.

mod azure;
mod fault;
mod google;
mod json;
mod redshift;
mod server;
mod service;
mod simulator;

pub use fault::{Fault, Mishap};
pub use google::project_number;
pub use server::Server;
pub use service::{Holding, Tampering};
pub use simulator::{Call, Pace, Simulator};

fn services() -> Vec<Box<dyn service::Service>> {
    let mut services: Vec<Box<dyn service::Service>> = vec![
        Box::<azure::Interfaces>::default(),
        Box::new(azure::Entra),
        Box::new(azure::WebIdentity),
        Box::<redshift::Redshift>::default(),
    ];
    services.extend(google::services());
    services
}
