//! `Custom::ComputeInstance`.

mod api;
mod boot_disk;
mod changes;
mod create;
mod disks;
mod features;
mod implied;
mod inventory;
mod live;
mod lookup;
mod modify;
mod network;
mod policies;
mod power;
mod rules;
mod spec;
mod terraform;

use std::time::Duration;

use google_cloud_compute_v1::model::Instance;
use longhaul_engine::{
    Action, Applied, BeforeDelete, CloudError, Delta, Group, Handle, Inventory, Observation,
    Outputs, Power, Problem, Profile, Resource, Review, Target,
};
use serde_json::{Map, Value};

use self::api::{Api, send};
use self::changes::Change;
pub use self::lookup::Lookup;
use self::spec::{DesiredStatus, Spec};
use crate::names::Collection;
use crate::{Google, labels};

const INSTANCES: Collection = Collection { scope: "zones", plural: "instances" };

pub struct ComputeInstance(Api);

impl ComputeInstance {
    pub fn new(google: Google) -> Self {
        Self(Api::new(google))
    }
}

impl Resource for ComputeInstance {
    type Spec = Spec;
    type Live = Instance;
    type Call = Change;

    /// Every start needs the disks' keys.
    const REVEAL_ALWAYS: bool = true;
    const PROFILE: Profile = Profile {
        type_name: "Custom::ComputeInstance",
        terraform_type: longhaul_tfstate::INSTANCE_TYPE,
        name_property: "Name",
        longest_generated_name: 63,
        holds_data: true,
        actions: &[Action::Pause, Action::Resume, Action::Reboot],
        outputs: live::OUTPUTS,
        typical_create: Duration::from_secs(25),
        typical_delete: Duration::from_secs(50),
        notice: None,
    };

    fn groups() -> Vec<Group<Change>> {
        changes::groups()
    }

    fn complete(properties: &mut Value) {
        implied::complete(properties);
    }

    fn validate(spec: &Spec) -> Vec<Problem> {
        rules::problems(spec)
    }

    fn create_problems(spec: &Spec) -> Vec<Problem> {
        rules::create_problems(spec)
    }

    fn physical_id(&self, spec: &Spec, generated_name: &str) -> Result<String, Problem> {
        let project = self.0.google.project(spec.project.as_deref())?;
        Ok(INSTANCES.id(project, &spec.zone, spec.name.as_deref().unwrap_or(generated_name)))
    }

    fn parse_id(&self, text: &str) -> Option<String> {
        INSTANCES.canonical(text, self.0.google.project(None).ok())
    }

    fn actual(live: &Instance) -> Value {
        live::properties(live)
    }

    fn floating(actual: &Value) -> Vec<&'static str> {
        changes::floating(actual)
    }

    fn unset_by_create(spec: &Spec) -> &'static [&'static str] {
        changes::unset_by_create(spec)
    }

    fn outputs(live: &Instance) -> Outputs {
        live::outputs(live)
    }

    fn refusals(review: &Review<'_, Self>) -> Vec<Problem> {
        changes::refusals(review)
    }

    fn collision(predecessor: &Instance, successor: &Spec) -> Option<Problem> {
        network::collision(predecessor, successor)
            .or_else(|| disks::collision(predecessor, successor))
    }

    fn wanted_power(spec: &Spec) -> Option<Power> {
        spec.desired_status.map(|status| match status {
            DesiredStatus::Running => Power::Running,
            DesiredStatus::Terminated => Power::Paused,
        })
    }

    fn before_delete(spec: &Spec, live: &Instance, _: bool) -> BeforeDelete {
        let would_lose_its_disk = spec.boot_disk.auto_delete == Some(false)
            && boot_disk::of(live).is_ok_and(|disk| disk.auto_delete == Some(true));
        match (live.deletion_protection, spec.deletion_protection) {
            // The engine lets a delete past the property only to undo a create.
            (Some(true), Some(true)) => BeforeDelete::Set("DeletionProtection", false.into()),
            (Some(true), _) => {
                BeforeDelete::Refuse("its deletion protection is on in Compute Engine".to_owned())
            }
            _ if would_lose_its_disk => BeforeDelete::Set("BootDisk.AutoDelete", false.into()),
            _ => BeforeDelete::Nothing,
        }
    }

    fn from_terraform(attributes: &mut Map<String, Value>) {
        terraform::adjust(attributes);
    }

    fn tidy_import(properties: &mut Value) {
        terraform::tidy(properties);
    }

    fn inventory(live: &Instance) -> Inventory {
        inventory::of(live)
    }

    async fn observe(
        &self,
        id: &str,
        handle: Option<&Handle>,
    ) -> Result<Observation<Instance>, CloudError> {
        let place = INSTANCES.locate(id)?;
        if let Some(handle) = handle
            && let Some(unfinished) = self.0.follow(&place, handle).await?
        {
            return Ok(unfinished);
        }
        let instance = self.0.instance(&place).await?;
        Ok(instance
            .map_or(Observation::Absent, |instance| Observation::Present(live::seen(instance))))
    }

    async fn create(&self, target: &Target<'_>, spec: &Spec) -> Applied {
        create::insert(&self.0.to(target).await?, spec).await
    }

    async fn modify(
        &self,
        target: &Target<'_>,
        change: Change,
        delta: &Delta<'_, Self>,
    ) -> Applied {
        modify::apply(&self.0.to_live(target, delta.live).await?, change, delta).await
    }

    async fn set_mark(&self, target: &Target<'_>, live: &Instance, present: bool) -> Applied {
        let labels = labels::with_mark(&live.labels, target.mark, present);
        modify::set_labels(&self.0.to(target).await?, live, labels).await
    }

    async fn adopt(&self, target: &Target<'_>, spec: &Spec, live: &Instance) -> Applied {
        boot_disk::check_origin(&self.0.to_live(target, live).await?, &spec.boot_disk, live)
            .await?;
        self.set_mark(target, live, true).await
    }

    async fn act(
        &self,
        target: &Target<'_>,
        spec: &Spec,
        live: &Instance,
        action: Action,
    ) -> Applied {
        power::act(&self.0.to(target).await?, spec, live, action).await
    }

    async fn delete(&self, target: &Target<'_>, _: &Spec, _: &Instance, _: bool) -> Applied {
        let to = self.0.to(target).await?;
        send!(to, to.instances.delete().set_instance(&to.place.name))
    }
}
