use std::time::Duration;

use aws_config::SdkConfig;
use longhaul_engine::{
    Action, Applied, BeforeDelete, CloudError, Delta, Group, Handle, Inventory, Mark, Observation,
    Outputs, Problem, Profile, Resource, Review, Target, Use,
};
use serde_json::{Map, Value};

use crate::changes::{self, Change};
use crate::client::Clients;
use crate::errors::given_state;
use crate::live::Live;
use crate::spec::{LONGEST_CLUSTER_NAME, Spec};
use crate::{
    actions, implied, import, lifecycle, modify, observe, outputs, refusals, rotation, rules, tags,
};

/// `Custom::RedshiftCluster`, in the account and region that its client is for.
pub struct RedshiftCluster {
    clients: Clients,
}

impl RedshiftCluster {
    pub fn new(shared: &SdkConfig) -> Self {
        Self { clients: Clients::new(shared) }
    }

    /// Sends every call to this plain HTTP address, with dummy credentials.
    pub fn simulated(url: &str) -> Self {
        Self { clients: Clients::simulated(url) }
    }
}

impl Resource for RedshiftCluster {
    type Spec = Spec;
    type Live = Live;
    type Call = Change;

    const PROFILE: Profile = Profile {
        type_name: "Custom::RedshiftCluster",
        terraform_type: "aws_redshift_cluster",
        name_property: "ClusterIdentifier",
        longest_generated_name: LONGEST_CLUSTER_NAME,
        holds_data: true,
        actions: &[
            Action::Pause,
            Action::Resume,
            Action::Reboot,
            Action::Snapshot,
            Action::RotateKey,
            Action::Failover,
        ],
        outputs: &outputs::OUTPUTS,
        typical_create: Duration::from_mins(5),
        typical_delete: Duration::from_mins(3),
        notice: None,
    };

    fn groups() -> Vec<Group<Change>> {
        changes::groups()
    }

    fn complete(properties: &mut Value) {
        if let Value::Object(properties) = properties {
            implied::complete(properties);
        }
    }

    fn validate(spec: &Spec) -> Vec<Problem> {
        rules::validate(spec)
    }

    fn create_problems(spec: &Spec) -> Vec<Problem> {
        crate::conflicts::of_new_cluster(spec)
    }

    fn uses(spec: &Spec) -> Vec<Use> {
        crate::uses::of(spec)
    }

    fn physical_id(&self, spec: &Spec, generated_name: &str) -> Result<String, Problem> {
        Ok(spec.cluster_identifier.as_deref().unwrap_or(generated_name).to_owned())
    }

    fn parse_id(&self, text: &str) -> Option<String> {
        let is_word =
            |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let is_name = text.len() <= LONGEST_CLUSTER_NAME
            && text.starts_with(char::is_alphabetic)
            && text.split('-').all(is_word);
        is_name.then(|| text.to_ascii_lowercase())
    }

    fn actual(live: &Live) -> Value {
        live.properties()
    }

    fn floating(actual: &Value) -> Vec<&'static str> {
        if implied::may_change_zone(actual) { vec!["AvailabilityZone"] } else { Vec::new() }
    }

    fn unread(live: &Live) -> Vec<(&'static str, CloudError)> {
        live.unread.clone()
    }

    fn outputs(live: &Live) -> Outputs {
        outputs::outputs(live)
    }

    fn refusals(review: &Review<'_, Self>) -> Vec<Problem> {
        refusals::of_update(review)
    }

    fn collision(predecessor: &Live, successor: &Spec) -> Option<Problem> {
        let is_in_use =
            successor.elastic_ip.is_some() && successor.elastic_ip == predecessor.spec().elastic_ip;
        is_in_use.then(|| {
            Problem::new(
                "ElasticIp",
                "is in use by the cluster being replaced, which is deleted last",
            )
        })
    }

    fn made_unmarked(spec: &Spec, live: &Live) -> bool {
        spec.restores() && live.cluster.restore_status.is_some()
    }

    fn unset_by_create(spec: &Spec) -> &'static [&'static str] {
        lifecycle::unset_by_create(spec)
    }

    fn from_terraform(attributes: &mut Map<String, Value>) {
        import::from_terraform(attributes);
    }

    fn tidy_import(properties: &mut Value) {
        import::tidy(properties);
    }

    fn inventory(live: &Live) -> Inventory {
        import::inventory(live)
    }

    fn before_delete(_: &Spec, live: &Live, _: bool) -> BeforeDelete {
        if live.is_paused() { BeforeDelete::Resume } else { BeforeDelete::Nothing }
    }

    fn after_action(action: Action, live: &Live) -> Option<&'static str> {
        let is_managed = live.cluster.master_password_secret_arn.is_some();
        (action == Action::Resume && is_managed).then_some(rotation::CALL)
    }

    async fn observe(
        &self,
        id: &str,
        handle: Option<&Handle>,
    ) -> Result<Observation<Live>, CloudError> {
        observe::observe(self.clients.redshift(), id, handle).await
    }

    async fn create(&self, target: &Target<'_>, spec: &Spec) -> Applied {
        if spec.restores() {
            lifecycle::restore(self.clients.redshift(), target.id, spec).await
        } else {
            lifecycle::create(self.clients.redshift(), target, spec).await
        }
    }

    async fn modify(
        &self,
        target: &Target<'_>,
        change: Change,
        delta: &Delta<'_, Self>,
    ) -> Applied {
        given_state(delta.live, modify::modify(&self.clients, target, change, delta).await)
    }

    async fn set_mark(&self, target: &Target<'_>, live: &Live, present: bool) -> Applied {
        let mark = (Mark::KEY.to_owned(), present.then(|| target.mark.as_str()));
        tags::change(self.clients.redshift(), live, vec![mark]).await
    }

    async fn act(&self, target: &Target<'_>, _: &Spec, live: &Live, action: Action) -> Applied {
        given_state(live, actions::act(self.clients.redshift(), target, live, action).await)
    }

    async fn delete(
        &self,
        target: &Target<'_>,
        spec: &Spec,
        live: &Live,
        ever_ready: bool,
    ) -> Applied {
        given_state(
            live,
            lifecycle::delete(self.clients.redshift(), target, spec, ever_ready).await,
        )
    }
}
