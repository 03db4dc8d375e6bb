//! How a stack comes to be created.

use std::time::Duration;

use longhaul_embedded::merged;
use serde_json::{Value, json};

use super::{Deployer, Design, Stage, Twist};

#[derive(Clone, Copy)]
enum Beginning {
    Create,
    InvalidCreate,
    CreateAfterItsDelete,
    TakenName,
    Adoption,
    TwoOwnersForOneName,
}

pub(super) struct First {
    design: Design,
    is_held_back: bool,
}

impl Stage<'_> {
    /// Draws the first template, and makes whatever it is to find in the cloud.
    pub(super) async fn beginning(&mut self) -> First {
        let sampler = self.sampler.clone();
        let mut properties = self.edited(&sampler.samples.plain());
        if self.one_in(4) {
            properties = sampler.with_fixed_field_edited(&properties, &mut self.random);
        }
        let named = sampler.named(&properties, "first");
        let beginning = self.draw(&[
            (Beginning::Create, "a create", 16),
            (Beginning::InvalidCreate, "an invalid create", 1),
            (Beginning::CreateAfterItsDelete, "a Create that comes after its Delete", 1),
            (Beginning::TakenName, "a name that is taken", 1),
            (Beginning::Adoption, "an adoption", 4),
            (Beginning::TwoOwnersForOneName, "two owners for one name", 2),
        ]);
        let properties = match beginning {
            Beginning::Create | Beginning::CreateAfterItsDelete if self.random.bool() => properties,
            Beginning::Create
            | Beginning::CreateAfterItsDelete
            | Beginning::TwoOwnersForOneName => named,
            Beginning::InvalidCreate => merged(&properties, &json!({ "Colour": "red" })),
            Beginning::TakenName => self.plant(named).await,
            Beginning::Adoption => {
                let richer = self.edited(&named);
                let theirs = self.plant(richer).await;
                merged(&sampler.thinned(&theirs, &mut self.random), &json!({ "Adopt": true }))
            }
        };
        let mut design = self.with_policies(&Design::new(properties));
        design.has_twin = matches!(beginning, Beginning::TwoOwnersForOneName);
        let is_held_back = matches!(beginning, Beginning::CreateAfterItsDelete);
        if is_held_back && !self.one_in(8) {
            // Else it would mostly be held past its deadline, which shows little.
            design.properties = merged(&design.properties, &json!({ "ServiceTimeout": null }));
        }
        First { design, is_held_back }
    }

    /// Leaves a resource with no owner, as someone else might have made it.
    async fn plant(&mut self, properties: Value) -> Value {
        let retained = merged(&properties, &json!({ "OnDelete": "Retain" }));
        let mut earlier = Deployer::new(self, "earlier");
        earlier.deploy(Design::new(retained), Twist::default()).await;
        earlier.end().await;
        self.scheduler.settle().await;
        properties
    }
}

impl Deployer<'_, '_> {
    pub(super) async fn begin(&mut self, First { design, is_held_back }: First) {
        // Most creates are left to run, so that there is something to update.
        let mut twist = if self.stage().random.bool() { self.twist() } else { Twist::default() };
        if is_held_back {
            twist.options.cancel_after = Some(self.stage().up_to(90));
            self.stack.provider().hold_back = Duration::from_secs(100) + self.stage().up_to(600);
        }
        self.deploy(design, twist).await;
    }
}
