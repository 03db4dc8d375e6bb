//! A box, with one field for each way in which a field can change.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    Applied, Call, CloudError, Delta, Effect, Field, Group, Handle, Kind, Live, Observation,
    Outputs, Power, Problem, Profile, Resource, Seen, State, Target,
};

pub const RUNNING: State = State::Settled(Power::Running);

/// Shows this one box, whatever it is asked.
struct Toy(Value);

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
#[expect(dead_code, reason = "only the schema is needed")]
pub struct Spec {
    name: Option<String>,
    wood: Option<String>,
    colour: Option<String>,
    label: Option<String>,
    window: Option<String>,
    key: Option<String>,
    size: Option<i32>,
}

pub fn kind() -> Kind {
    Kind::new(Toy(Value::Null))
}

pub fn seen(properties: &Value, mark: Option<&str>, state: State) -> Observation<Live> {
    let kind = Kind::new(Toy(properties.clone()));
    let observation = futures::executor::block_on(kind.cloud.observe(super::ID, None));
    let Ok(Observation::Present(seen)) = observation else { unreachable!() };
    Observation::Present(Seen { mark: mark.map(str::to_owned), state, ..seen })
}

impl Resource for Toy {
    type Spec = Spec;
    type Live = Value;
    type Call = ();

    const PROFILE: Profile = Profile {
        type_name: "Custom::Box",
        terraform_type: "box",
        name_property: "Name",
        longest_generated_name: 30,
        holds_data: true,
        actions: &[],
        outputs: &[],
        typical_create: Duration::from_mins(10),
        typical_delete: Duration::from_mins(1),
        notice: None,
    };

    fn groups() -> Vec<Group<()>> {
        let call = |name| Call::new((), name, Duration::from_mins(10));
        let grows = |wanted: &Value, actual: &Value| wanted.as_i64() > actual.as_i64();
        vec![
            Group::new(Effect::Replace, ["Name", "Wood"]),
            call("Resize").changes([Field::from("Size").irreversible_when(grows)]),
            call("Paint").changes([
                Field::from("Colour").defaults_to("white"),
                Field::from("Label").cleared_when_unset(),
                Field::from("Window"),
            ]),
            call("Lock").changes([Field::from("Key").holding_up_data()]),
        ]
    }

    fn validate(_: &Spec) -> Vec<Problem> {
        Vec::new()
    }

    fn physical_id(&self, _: &Spec, _: &str) -> Result<String, Problem> {
        Ok(super::ID.into())
    }

    fn parse_id(&self, text: &str) -> Option<String> {
        Some(text.into())
    }

    fn actual(live: &Value) -> Value {
        live.clone()
    }

    fn outputs(_: &Value) -> Outputs {
        Outputs::new()
    }

    async fn observe(&self, _: &str, _: Option<&Handle>) -> Result<Observation<Value>, CloudError> {
        let (identity, status) = (Some("serial-1".into()), "open".into());
        Ok(Observation::Present(Seen {
            identity,
            mark: None,
            state: RUNNING,
            status,
            live: self.0.clone(),
        }))
    }

    async fn create(&self, _: &Target<'_>, _: &Spec) -> Applied {
        unreachable!("the core makes no call")
    }

    async fn modify(&self, _: &Target<'_>, (): (), _: &Delta<'_, Self>) -> Applied {
        unreachable!("the core makes no call")
    }

    async fn set_mark(&self, _: &Target<'_>, _: &Value, _: bool) -> Applied {
        unreachable!("the core makes no call")
    }

    async fn delete(&self, _: &Target<'_>, _: &Spec, _: &Value, _: bool) -> Applied {
        unreachable!("the core makes no call")
    }
}
