//! Turns a typed [`Resource`] into two objects that speak JSON: its pure rules, and its cloud.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use longhaul_protocol::Outputs;
use longhaul_protocol::eventbridge::Action;
use longhaul_protocol::properties::{Problem, Refusal, Schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    Applied, BeforeDelete, Call, CloudError, Delta, Difference, Effect, Group, Handle, Inventory,
    Observation, Policy, Power, Profile, Resource, Review, Target,
};
use crate::{Mark, Use, Worker};

#[async_trait]
pub trait Cloud: Send + Sync {
    async fn observe(
        &self,
        id: &str,
        handle: Option<&Handle>,
    ) -> Result<Observation<Live>, CloudError>;
    async fn apply(&self, order: &Order) -> Applied;
}

/// One changing call. It has no `Debug`, because its spec holds revealed secrets.
#[derive(Clone)]
pub struct Order {
    pub id: String,
    pub mark: Mark,
    pub request_id: String,
    pub now: Timestamp,
    pub verb: Verb,
    pub spec: Value,
    pub live: Option<Live>,
    pub differences: Vec<Difference>,
    pub ever_ready: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    Create,
    /// By the call's name.
    Modify(String),
    Mark,
    /// Stamps the mark over that of the logical id which had the resource before.
    Remark,
    Unmark,
    Act(Action),
    Delete,
}

/// What some kind saw of a resource.
#[derive(Clone)]
pub struct Live(Arc<dyn AnyLive>);

pub(crate) trait Rules: Send + Sync {
    fn profile(&self) -> Profile;
    fn mark_needs(&self) -> Option<Power>;
    fn reveals_always(&self) -> bool;
    fn repair(&self) -> Option<&'static str>;
    fn schema(&self) -> &Schema;
    fn groups(&self) -> &[Group<usize>];
    fn complete(&self, values: &mut Value);
    fn validate(&self, values: &Value) -> Result<Vec<Problem>, Problem>;
    fn physical_id(&self, values: &Value, generated_name: &str) -> Result<String, Problem>;
    fn parse_id(&self, text: &str) -> Option<String>;
    fn create_problems(&self, values: &Value) -> Vec<Problem>;
    fn uses(&self, values: &Value) -> Vec<Use>;
    fn first_look(&self, handle: &Handle) -> Option<Duration>;
    fn refusals(
        &self,
        current: &Value,
        wanted: &Value,
        differences: &[Difference],
        live: Option<&Live>,
    ) -> Vec<Problem>;
    fn collision(&self, predecessor: &Live, successor: &Value) -> Option<Problem>;
    fn wanted_power(&self, values: &Value) -> Option<Power>;
    fn floating(&self, actual: &Value) -> Vec<&'static str>;
    fn made_unmarked(&self, values: &Value, live: &Live) -> bool;
    fn unset_by_create(&self, values: &Value) -> &'static [&'static str];
    fn adjust_terraform(&self, attributes: &mut Map<String, Value>);
    fn tidy_import(&self, values: &mut Value);
    fn before_delete(&self, values: &Value, live: &Live, ever_ready: bool) -> BeforeDelete;
    fn after_action(&self, action: Action, live: &Live) -> Option<&'static str>;
}

pub(super) struct Erased<R: Resource> {
    resource: R,
    schema: OnceLock<Schema>,
    groups: OnceLock<Vec<Group<usize>>>,
}

trait AnyLive: Any + Send + Sync {
    fn actual(&self) -> Value;
    fn outputs(&self) -> Outputs;
    fn inventory(&self) -> Inventory;
    fn unread(&self) -> Vec<(&'static str, CloudError)>;
}

struct TypedLive<R: Resource>(R::Live, PhantomData<R>);

impl Verb {
    pub fn name(&self) -> String {
        match self {
            Self::Modify(call) => call.clone(),
            Self::Act(action) => format!("{action:?}"),
            Self::Create => "Create".to_owned(),
            Self::Mark | Self::Remark => "Mark".to_owned(),
            Self::Unmark => "Unmark".to_owned(),
            Self::Delete => "Delete".to_owned(),
        }
    }

    /// The only function whose role may make this call.
    pub fn worker(&self) -> Worker {
        match self {
            Self::Create => Worker::Create,
            Self::Delete => Worker::Delete,
            Self::Modify(_) | Self::Mark | Self::Remark | Self::Unmark | Self::Act(_) => {
                Worker::Update
            }
        }
    }
}

impl Live {
    pub(crate) fn actual(&self) -> Value {
        self.0.actual()
    }

    pub(crate) fn outputs(&self) -> Outputs {
        self.0.outputs()
    }

    pub(crate) fn inventory(&self) -> Inventory {
        self.0.inventory()
    }

    /// See [`Resource::unread`].
    pub fn unread(&self) -> Vec<(&'static str, CloudError)> {
        self.0.unread()
    }

    fn of<R: Resource>(&self) -> Option<&R::Live> {
        (self.0.as_ref() as &dyn Any).downcast_ref::<TypedLive<R>>().map(|typed| &typed.0)
    }
}

impl<R: Resource> AnyLive for TypedLive<R> {
    fn actual(&self) -> Value {
        R::actual(&self.0)
    }

    fn outputs(&self) -> Outputs {
        R::outputs(&self.0)
    }

    fn inventory(&self) -> Inventory {
        R::inventory(&self.0)
    }

    fn unread(&self) -> Vec<(&'static str, CloudError)> {
        R::unread(&self.0)
    }
}

impl<R: Resource> Erased<R> {
    pub fn new(resource: R) -> Self {
        Self { resource, schema: OnceLock::new(), groups: OnceLock::new() }
    }

    fn spec(values: &Value) -> Result<R::Spec, Problem> {
        R::Spec::deserialize(values).map_err(|error| {
            Problem::new("", format!("the properties do not fit {}: {error}", R::PROFILE.type_name))
        })
    }
}

impl<R: Resource> Rules for Erased<R> {
    fn profile(&self) -> Profile {
        R::PROFILE
    }

    fn mark_needs(&self) -> Option<Power> {
        R::MARK_NEEDS
    }

    fn reveals_always(&self) -> bool {
        R::REVEAL_ALWAYS
    }

    fn repair(&self) -> Option<&'static str> {
        R::REPAIR
    }

    fn schema(&self) -> &Schema {
        self.schema.get_or_init(|| {
            let mut schema = Schema::of::<R::Spec>();
            let root = &mut schema.root;
            root.properties.retain(|own| !Policy::NAMES.contains(&own.name.as_str()));
            root.properties.extend(Schema::of::<Policy>().root.properties);
            for property in &mut root.properties {
                property.not_empty |= property.name == R::PROFILE.name_property;
            }
            let outputs = R::PROFILE.outputs.iter().filter_map(|(name, _)| name.split('.').next());
            root.refused.extend(outputs.map(|name| Refusal {
                name: name.to_owned(),
                reason: "is an output: read it with Fn::GetAtt".to_owned(),
                is_output: true,
            }));
            schema
        })
    }

    fn groups(&self) -> &[Group<usize>] {
        self.groups.get_or_init(|| {
            let numbered =
                R::groups().into_iter().enumerate().map(|(id, Group { effect, fields })| {
                    let effect = match effect {
                        Effect::Local => Effect::Local,
                        Effect::Replace => Effect::Replace,
                        Effect::Refuse(why) => Effect::Refuse(why),
                        Effect::Modify(Call { name, disruptive, needs, typical, .. }) => {
                            Effect::Modify(Call { id, name, disruptive, needs, typical })
                        }
                    };
                    Group { effect, fields }
                });
            numbered.chain([Group::new(Effect::Local, Policy::NAMES)]).collect()
        })
    }

    fn complete(&self, values: &mut Value) {
        R::complete(values);
    }

    fn validate(&self, values: &Value) -> Result<Vec<Problem>, Problem> {
        Self::spec(values).map(|spec| R::validate(&spec))
    }

    fn physical_id(&self, values: &Value, generated_name: &str) -> Result<String, Problem> {
        self.resource.physical_id(&Self::spec(values)?, generated_name)
    }

    fn create_problems(&self, values: &Value) -> Vec<Problem> {
        Self::spec(values).map(|spec| R::create_problems(&spec)).unwrap_or_default()
    }

    fn uses(&self, values: &Value) -> Vec<Use> {
        Self::spec(values).map(|spec| R::uses(&spec)).unwrap_or_default()
    }

    fn first_look(&self, handle: &Handle) -> Option<Duration> {
        R::first_look(handle)
    }

    fn parse_id(&self, text: &str) -> Option<String> {
        self.resource.parse_id(text)
    }

    fn refusals(
        &self,
        current: &Value,
        wanted: &Value,
        differences: &[Difference],
        live: Option<&Live>,
    ) -> Vec<Problem> {
        match Self::spec(wanted) {
            Ok(wanted) => R::refusals(&Review {
                current,
                wanted: &wanted,
                differences,
                live: live.and_then(Live::of::<R>),
            }),
            Err(unfit) => vec![unfit],
        }
    }

    fn collision(&self, predecessor: &Live, successor: &Value) -> Option<Problem> {
        R::collision(predecessor.of::<R>()?, &Self::spec(successor).ok()?)
    }

    fn floating(&self, actual: &Value) -> Vec<&'static str> {
        R::floating(actual)
    }

    fn wanted_power(&self, values: &Value) -> Option<Power> {
        R::wanted_power(&Self::spec(values).ok()?)
    }

    fn made_unmarked(&self, values: &Value, live: &Live) -> bool {
        Self::spec(values)
            .ok()
            .zip(live.of::<R>())
            .is_some_and(|(spec, live)| R::made_unmarked(&spec, live))
    }

    fn unset_by_create(&self, values: &Value) -> &'static [&'static str] {
        Self::spec(values).map_or(&[], |spec| R::unset_by_create(&spec))
    }

    fn adjust_terraform(&self, attributes: &mut Map<String, Value>) {
        R::from_terraform(attributes);
    }

    fn tidy_import(&self, values: &mut Value) {
        R::tidy_import(values);
    }

    fn after_action(&self, action: Action, live: &Live) -> Option<&'static str> {
        R::after_action(action, live.of::<R>()?)
    }

    fn before_delete(&self, values: &Value, live: &Live, ever_ready: bool) -> BeforeDelete {
        match (Self::spec(values), live.of::<R>()) {
            (Ok(spec), Some(live)) => R::before_delete(&spec, live, ever_ready),
            _ => BeforeDelete::Refuse(
                "the properties that say how to delete it cannot be read".to_owned(),
            ),
        }
    }
}

#[async_trait]
impl<R: Resource> Cloud for Erased<R> {
    async fn observe(
        &self,
        id: &str,
        handle: Option<&Handle>,
    ) -> Result<Observation<Live>, CloudError> {
        let observation = self.resource.observe(id, handle).await?;
        Ok(observation.map(|live| Live(Arc::new(TypedLive::<R>(live, PhantomData)))))
    }

    async fn apply(&self, order: &Order) -> Applied {
        let Order { id, mark, request_id, now, .. } = order;
        let target = &Target { id, mark, request_id, now: *now };
        let spec = &Self::spec(&order.spec).map_err(|unfit| CloudError::rejected(unfit.message))?;
        let Some(live) = order.live.as_ref().and_then(Live::of::<R>) else {
            return match order.verb {
                Verb::Create => self.resource.create(target, spec).await,
                _ => Err(CloudError::not_now("the resource was not seen")),
            };
        };
        match &order.verb {
            Verb::Create => Err(CloudError::not_now("the resource exists")),
            Verb::Mark => self.resource.adopt(target, spec, live).await,
            Verb::Remark => self.resource.set_mark(target, live, true).await,
            Verb::Unmark => self.resource.set_mark(target, live, false).await,
            Verb::Act(action) => self.resource.act(target, spec, live, *action).await,
            Verb::Delete => self.resource.delete(target, spec, live, order.ever_ready).await,
            Verb::Modify(name) => {
                let call = R::groups().into_iter().find_map(|group| match group.effect {
                    Effect::Modify(call) if call.name == name => Some(call.id),
                    _ => None,
                });
                let call = call.ok_or_else(|| {
                    CloudError::rejected(format!("there is no call named {name}"))
                })?;
                self.resource
                    .modify(target, call, &Delta { spec, live, differences: &order.differences })
                    .await
            }
        }
    }
}
