//! What goes wrong in a history, and how often.

use std::time::Duration;

use fastrand::Rng;
use longhaul_sim::Mishap;

/// Chances for each call or message, drawn once for a history so that histories differ in kind.
#[derive(Clone, Debug, Default)]
pub(crate) struct FaultRates {
    pub crash: f64,
    pub stall: f64,
    pub port_error: f64,
    pub table_outage: f64,
    pub cloud_error: f64,
    pub odd_read: f64,
    /// Faults that trying again does not cure, so that requests may rightly fail.
    pub refusal: f64,
    pub lost_message: f64,
    pub repeated_message: f64,
    /// A read of the stack gives a state that is some seconds old.
    pub stale_stack: f64,
    /// Every message is late by up to this much.
    pub backlog: Duration,
    /// Crash at this gate, counting from 0, and nowhere else.
    pub crash_at: Option<usize>,
}

impl FaultRates {
    pub fn draw(random: &mut Rng) -> Self {
        let mut chance = |most: f64| if random.u8(..5) < 2 { random.f64() * most } else { 0.0 };
        Self {
            crash: chance(0.015),
            stall: chance(0.03),
            port_error: chance(0.03),
            table_outage: chance(0.002),
            cloud_error: chance(0.25),
            odd_read: chance(0.3),
            refusal: chance(0.25),
            lost_message: chance(0.1),
            repeated_message: chance(0.4),
            stale_stack: chance(0.3),
            backlog: Duration::from_secs([0, 10, 25, 25, 40][random.usize(..5)]),
            crash_at: None,
        }
    }

    pub fn cloud_mishap(&self, random: &mut Rng, changing: bool) -> Option<Mishap> {
        let mut pick = |chance: f64, mishaps: &[Mishap]| {
            (random.f64() < chance).then(|| mishaps[random.usize(..mishaps.len())])
        };
        if changing {
            pick(
                self.cloud_error,
                &[Mishap::Throttle, Mishap::ServerError, Mishap::LostReply, Mishap::LostReply],
            )
            .or_else(|| pick(self.refusal, &[Mishap::Reject, Mishap::FailsLater]))
        } else {
            pick(self.cloud_error, &[Mishap::Throttle, Mishap::ServerError]).or_else(|| {
                pick(self.odd_read, &[Mishap::StaleRead, Mishap::StaleRead, Mishap::UnknownStatus])
            })
        }
    }
}
