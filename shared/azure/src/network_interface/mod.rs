//! `Custom::AzureNetworkInterface`.

mod changes;
mod id;
mod inventory;
mod outputs;
mod rules;
mod spec;
mod spelling;
mod terraform;
mod wire;

use std::time::Duration;

use longhaul_engine::{
    Applied, CloudError, Delta, Group, Handle, Inventory, Mark, Observation, Outputs, Power,
    Problem, Profile, Resource, Review, Seen, State, Target,
};
use longhaul_protocol::without_nulls;
use reqwest::header::{IF_MATCH, IF_NONE_MATCH};
use reqwest::{Method, RequestBuilder};
use serde_json::{Map, Value, json};

use self::changes::Change;
use self::id::InterfaceId;
use self::spec::{CONFIGURATIONS, Spec};
use self::wire::{Interface, Reference};
use crate::Azure;
use crate::reply::{IN_USE, Reply};

/// A PUT can preserve only the fields that this version returns, so it should be kept recent.
const API_VERSION: &str = "2025-01-01";

pub struct NetworkInterface {
    azure: Azure,
}

impl Resource for NetworkInterface {
    type Spec = Spec;
    type Live = Interface;
    type Call = Change;

    const PROFILE: Profile = Profile {
        type_name: "Custom::AzureNetworkInterface",
        terraform_type: "azurerm_network_interface",
        name_property: "Name",
        longest_generated_name: 80,
        holds_data: false,
        actions: &[],
        outputs: &outputs::DESCRIPTIONS,
        typical_create: Duration::from_secs(10),
        typical_delete: Duration::from_secs(10),
        notice: None,
    };
    // Azure leaves an interface Failed until a PUT succeeds.
    const REPAIR: Option<&'static str> = Some(changes::REWRITE);

    fn groups() -> Vec<Group<Change>> {
        changes::groups()
    }

    fn complete(properties: &mut Value) {
        spelling::complete(properties);
    }

    fn validate(spec: &Spec) -> Vec<Problem> {
        rules::validate(spec)
    }

    fn physical_id(&self, spec: &Spec, generated_name: &str) -> Result<String, Problem> {
        let id = InterfaceId {
            subscription: self.azure.subscription(spec.subscription_id.as_deref())?,
            group: &spec.resource_group_name,
            name: spec.name.as_deref().unwrap_or(generated_name),
        };
        id.problems().pop().map_or_else(|| Ok(id.to_string()), Err)
    }

    fn parse_id(&self, text: &str) -> Option<String> {
        InterfaceId::parse(text).map(|id| id.to_string())
    }

    fn actual(live: &Interface) -> Value {
        let spec = live.read();
        let mut actual = without_nulls(&spec);
        // A field that a wanted configuration does not mention is left alone. With its nulls, this
        // list mentions every field, so that a rollback that asks for it gets exactly it.
        actual[CONFIGURATIONS] = json!(spec.ip_configuration);
        spelling::respell(&mut actual);
        actual
    }

    fn outputs(live: &Interface) -> Outputs {
        outputs::outputs(live)
    }

    fn refusals(review: &Review<'_, Self>) -> Vec<Problem> {
        changes::refusals(review)
    }

    fn collision(predecessor: &Interface, successor: &Spec) -> Option<Problem> {
        changes::collision(&predecessor.configurations(), successor)
    }

    fn from_terraform(attributes: &mut Map<String, Value>) {
        terraform::adjust(attributes);
    }

    fn inventory(live: &Interface) -> Inventory {
        inventory::inventory(live)
    }

    fn first_look(handle: &Handle) -> Option<Duration> {
        Azure::first_look(handle)
    }

    async fn observe(
        &self,
        id: &str,
        handle: Option<&Handle>,
    ) -> Result<Observation<Interface>, CloudError> {
        if let Some(handle) = handle
            && let Some(report) = self.azure.follow(handle).await?
        {
            return Ok(report);
        }
        let reply = self.send(Method::GET, id, |request| request).await?;
        if reply.is_absent() {
            return Ok(Observation::Absent);
        }
        // Azure does not always give an id back in the case in which it was sent.
        let mut live: Interface = reply.accepted()?.json()?;
        live.id = Some(id.to_owned());
        Ok(Observation::Present(seen(live)))
    }

    async fn create(&self, target: &Target<'_>, spec: &Spec) -> Applied {
        let mut interface = Interface::new(spec);
        interface.set_tag(Mark::KEY, Some(target.mark.as_str()));
        // A PUT overwrites. The engine has just looked; the header is for whoever came since.
        let body = without_nulls(&interface);
        let finish = |request: RequestBuilder| request.header(IF_NONE_MATCH, "*").json(&body);
        self.started(self.send(Method::PUT, target.id, finish).await?)
    }

    async fn modify(&self, target: &Target<'_>, call: Change, delta: &Delta<'_, Self>) -> Applied {
        match call {
            Change::Retag => self.retag(target, delta.live, delta.entries("Tags").collect()).await,
            Change::Rewrite => {
                let merged = changes::merge(Self::actual(delta.live), delta.differences)
                    .map_err(|error| CloudError::rejected(format!("cannot merge: {error}")))?;
                let body = without_nulls(&delta.live.rewritten(&merged));
                self.started(self.change(Method::PUT, target, delta.live, Some(body)).await?)
            }
        }
    }

    async fn set_mark(&self, target: &Target<'_>, live: &Interface, present: bool) -> Applied {
        let mark = present.then_some(target.mark.as_str());
        self.retag(target, live, vec![(Mark::KEY.to_owned(), mark)]).await
    }

    async fn delete(&self, target: &Target<'_>, _: &Spec, live: &Interface, _: bool) -> Applied {
        let reply = self.change(Method::DELETE, target, live, None).await?;
        match Reference::id(live.properties().virtual_machine) {
            Some(machine) if reply.has_code(IN_USE) => {
                let message = format!("{IN_USE}: detach it from {machine}, or delete that machine");
                Err(CloudError { message, ..reply.error() })
            }
            _ => self.started(reply),
        }
    }
}

impl NetworkInterface {
    pub fn new(azure: Azure) -> Self {
        Self { azure }
    }

    async fn retag(
        &self,
        target: &Target<'_>,
        live: &Interface,
        mut entries: Vec<(String, Option<&str>)>,
    ) -> Applied {
        // Removals go first, for a key that only changes case.
        entries.sort_by_key(|(_, value)| value.is_some());
        let mut retagged = live.clone();
        entries.iter().for_each(|(key, value)| retagged.set_tag(key, *value));
        let body = json!({ "tags": retagged.tags });
        self.started(self.change(Method::PATCH, target, live, Some(body)).await?)
    }

    /// Fails if anyone has changed the interface since `live` was read.
    async fn change(
        &self,
        method: Method,
        target: &Target<'_>,
        live: &Interface,
        body: Option<Value>,
    ) -> Result<Reply, CloudError> {
        let finish = |mut request: RequestBuilder| {
            if let Some(etag) = &live.etag {
                request = request.header(IF_MATCH, etag);
            }
            match &body {
                Some(body) => request.json(body),
                None => request,
            }
        };
        self.send(method, target.id, finish).await
    }

    async fn send(
        &self,
        method: Method,
        id: &str,
        finish: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Reply, CloudError> {
        self.azure.call(method, &format!("{id}?api-version={API_VERSION}"), finish).await
    }

    fn started(&self, reply: Reply) -> Applied {
        Ok(self.azure.operation(&reply.accepted()?))
    }
}

fn seen(live: Interface) -> Seen<Interface> {
    let properties = live.properties();
    // By Resource Manager's convention, a resource with no provisioning state has succeeded.
    let status = properties.provisioning_state.unwrap_or_else(|| "Succeeded".to_owned());
    let state = match status.to_ascii_lowercase().as_str() {
        "succeeded" => State::Settled(Power::Running),
        "deleting" => State::Deleting,
        "failed" | "canceled" => State::Broken(format!("its provisioning state is {status}")),
        _ => State::Busy(None),
    };
    Seen { identity: properties.resource_guid, mark: live.mark(), state, status, live }
}
