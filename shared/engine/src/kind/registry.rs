use std::sync::Arc;

use longhaul_protocol::properties::{Problem, Problems, Schema};
use serde_json::{Map, Value};

use super::erased::{Erased, Rules};
use super::{
    Cloud, CloudError, Given, Group, Inventory, Live, Observation, Profile, Resource, Seen,
};

/// A [`Resource`] with its types erased, so that the engine can hold several.
#[derive(Clone)]
pub struct Kind {
    pub(crate) rules: Arc<dyn Rules>,
    pub(crate) cloud: Arc<dyn Cloud>,
}

#[derive(Clone, Default)]
pub struct Kinds(pub Vec<Kind>);

impl Kind {
    pub fn new(resource: impl Resource) -> Self {
        let erased = Arc::new(Erased::new(resource));
        Self { rules: erased.clone(), cloud: erased }
    }

    /// The same kind with something put between the engine and the cloud.
    pub fn intercepted(&self, intercept: impl FnOnce(Arc<dyn Cloud>) -> Arc<dyn Cloud>) -> Self {
        Self { rules: self.rules.clone(), cloud: intercept(self.cloud.clone()) }
    }

    pub fn profile(&self) -> Profile {
        self.rules.profile()
    }

    /// Each attribute's name and description: the kind's own, then the common one.
    pub fn attributes(&self) -> impl Iterator<Item = (&'static str, &'static str)> + Clone + use<> {
        self.profile().outputs.iter().copied().chain([crate::OPERATION_ID])
    }

    /// The kind's own properties, then the common ones.
    pub fn schema(&self) -> &Schema {
        self.rules.schema()
    }

    /// How fields change. A call's id is its place in this list.
    pub fn groups(&self) -> &[Group<usize>] {
        self.rules.groups()
    }

    pub fn read(&self, properties: &Map<String, Value>) -> Result<Given, Problems> {
        let (given, problems) = self.read_leniently(properties);
        Problems::none_or_all(problems).map(|()| given)
    }

    /// Whatever could be read, and everything that is wrong.
    pub fn read_leniently(&self, properties: &Map<String, Value>) -> (Given, Vec<Problem>) {
        let (mut reading, mut problems) = self.schema().read_leniently(properties);
        self.rules.complete(&mut reading.values);
        reading.secrets.retain(|path| path.get(&reading.values).is_some());
        match self.rules.validate(&reading.values) {
            Ok(mut found) => {
                // A field that could not be read looks unset to the kind, which may complain again.
                found.retain(|new| !problems.iter().any(|known| known.path.overlaps(&new.path)));
                problems.extend(found);
            }
            Err(unfit) if problems.is_empty() => problems.push(unfit),
            Err(_) => {}
        }
        (reading.into(), problems)
    }

    /// What would stop these valid properties from creating a resource. Adoption creates none.
    pub fn create_problems(&self, given: &Given) -> Vec<Problem> {
        let properties = &given.properties;
        if properties.policy().adopt {
            Vec::new()
        } else {
            self.rules.create_problems(&properties.values)
        }
    }

    /// The id that a create with these properties would give, if they name the resource.
    pub fn physical_id(&self, given: &Given, generated_name: &str) -> Result<String, Problem> {
        self.rules.physical_id(&given.properties.values, generated_name)
    }

    pub fn parse_id(&self, text: &str) -> Option<String> {
        self.rules.parse_id(text)
    }

    /// See [`Resource::from_terraform`].
    pub fn adjust_terraform(&self, attributes: &mut Map<String, Value>) {
        self.rules.adjust_terraform(attributes);
    }

    /// See [`Resource::tidy_import`].
    pub fn tidy_import(&self, properties: &mut Value) {
        self.rules.tidy_import(properties);
    }

    /// The live resource with this id, as properties, or `None` if there is none.
    pub async fn describe(&self, id: &str) -> Result<Option<Seen<Value>>, CloudError> {
        self.look(id, |live| live.actual()).await
    }

    /// As [`describe`](Self::describe), with what the properties do not say.
    pub async fn describe_fully(
        &self,
        id: &str,
    ) -> Result<Option<Seen<(Value, Inventory)>>, CloudError> {
        self.look(id, |live| (live.actual(), live.inventory())).await
    }

    async fn look<T>(&self, id: &str, read: fn(Live) -> T) -> Result<Option<Seen<T>>, CloudError> {
        let invalid = || {
            CloudError::rejected(format!("{id:?} is not the id of a {}", self.profile().type_name))
        };
        Ok(
            match self.cloud.observe(&self.parse_id(id).ok_or_else(invalid)?, None).await?.map(read)
            {
                Observation::Present(seen) => Some(seen),
                Observation::Absent
                | Observation::Working { .. }
                | Observation::OperationFailed(_) => None,
            },
        )
    }
}

impl Kinds {
    pub fn get(&self, type_name: &str) -> Option<&Kind> {
        self.0.iter().find(|kind| kind.profile().type_name.eq_ignore_ascii_case(type_name))
    }

    pub fn find(&self, type_name: &str) -> Result<&Kind, Problem> {
        self.get(type_name).ok_or_else(|| {
            let names: Vec<_> = self.0.iter().map(|kind| kind.profile().type_name).collect();
            Problem::new("Type", format!("must be one of {}", names.join(", ")))
        })
    }
}
