//! Gives the simulator the resources that a rehearsal is to adopt, as their properties describe them.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use longhaul_embedded::{StackResource, VirtualClock, World};
use longhaul_engine::ports::Clock;
use longhaul_engine::{Kind, Kinds};
use longhaul_protocol::cloudformation::{RequestType, Status};
use longhaul_protocol::properties::same_name;
use longhaul_sim::{Simulator, Tampering};
use serde_json::{Map, Value};

use crate::source::PLACEHOLDER_PASSWORD;

/// Ample for work that takes no time, and shorter than any schedule that would stop an idle cluster.
const MADE_AGO: Duration = Duration::from_mins(4);

#[derive(Default)]
pub struct Adoptions {
    /// In lower case, every id that the simulator has held. What a step removed does not come back.
    known: HashSet<String>,
}

impl Adoptions {
    /// Call it before each request or event. The error says why the resource could not be made.
    pub async fn prepare(
        &mut self,
        payload: &Value,
        kinds: &Kinds,
        simulator: &Simulator,
        now: Timestamp,
    ) -> Result<(), String> {
        self.known.extend(simulator.holdings().iter().map(|holding| holding.id.to_lowercase()));
        let Some((kind, id, properties)) = to_be_adopted(payload, kinds) else { return Ok(()) };
        if !self.known.insert(id.to_lowercase()) {
            return Ok(());
        }
        let clock = VirtualClock::starting_at(now - MADE_AGO);
        let world = World::new(kinds.clone(), clock.clone());
        world.secrets.stand_in(PLACEHOLDER_PASSWORD);
        let making = make(&world, kind, properties);
        let made = simulator.off_the_record(move || clock.now(), making).await;
        simulator.tamper(&id, &Tampering::SetMark(None));
        made.map_err(|why| format!("the simulator could not stand in for {id}: {why}"))
    }
}

/// The kind, id and properties of a valid Create or Apply that adopts, without its `Adopt`.
fn to_be_adopted<'a>(
    payload: &Value,
    kinds: &'a Kinds,
) -> Option<(&'a Kind, String, Map<String, Value>)> {
    let (type_name, properties) = match payload["detail"].as_object() {
        Some(detail) => {
            let field = |name| detail.iter().find(|(key, _)| same_name(key, name));
            (field("Type")?.1, field("Properties")?.1)
        }
        None if payload["RequestType"] == "Create" => {
            (&payload["ResourceType"], &payload["ResourceProperties"])
        }
        None => return None,
    };
    let kind = kinds.get(type_name.as_str()?)?;
    let mut properties = properties.as_object()?.clone();
    properties.retain(|name, _| !matches!(name.as_str(), "ServiceToken" | "ServiceTimeout"));
    let given = kind.read(&properties).ok().filter(|given| given.properties.policy().adopt)?;
    given.properties.values.get(kind.profile().name_property)?;
    let id = kind.physical_id(&given, "").ok()?;
    let mut values = kind.schema().read(&properties).ok()?.values.as_object()?.clone();
    values.shift_remove("Adopt");
    Some((kind, id, values))
}

/// An old resource may have settings that a new one cannot start with, which an update then adds,
/// and it has a password that its template need not give.
async fn make(world: &World, kind: &Kind, properties: Map<String, Value>) -> Result<(), String> {
    let given = kind.read(&properties).map_err(|problems| problems.to_string())?;
    let mut wanted = Value::Object(properties);
    let (too_old, lacking): (Vec<_>, Vec<_>) = (kind.create_problems(&given).into_iter())
        .partition(|problem| problem.path.get(&wanted).is_some());
    lacking.iter().for_each(|problem| problem.path.set(&mut wanted, PLACEHOLDER_PASSWORD.into()));
    let mut at_first = wanted.clone();
    too_old.iter().for_each(|problem| problem.path.set(&mut at_first, Value::Null));
    let resource = StackResource::new("earlier", "Existing", kind.profile().type_name);
    let send = async |request_type, id: Option<&str>, properties| {
        let request_id = format!("{request_type:?}");
        let request = resource.request(request_type, &request_id, world.now(), id, properties);
        let response = world.request(request).await.map_err(|error| error.to_string())?;
        match response.status {
            Status::Success => Ok(response.physical_resource_id),
            Status::Failed => Err(response.reason),
        }
    };
    let id = send(RequestType::Create, None, (&at_first, None)).await?;
    if at_first != wanted {
        send(RequestType::Update, Some(&id), (&wanted, Some(&at_first))).await?;
    }
    Ok(())
}
