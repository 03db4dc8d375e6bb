//! Draws edits from a kind's schema and its samples.

use fastrand::Rng;
use longhaul_embedded::merged;
use longhaul_engine::{Effect, Kind, Path};
use longhaul_protocol::properties::{Block, Shape};
use serde_json::{Value, json};

use super::{PLANTED, Samples};

/// An edit that makes the properties invalid is drawn again, this often at most.
const DRAWS: usize = 8;
const NAMES: [&str; 3] = ["first", "second", "third"];
/// Properties of every kind, which the actors set for themselves.
const COMMON: [&str; 6] =
    ["Adopt", "OnDelete", "DeletionProtection", "AllowReplacement", "OnDeadline", "MovedFrom"];
/// CloudFormation's own, which no kind reads.
const SERVICE: [&str; 2] = ["ServiceToken", "ServiceTimeout"];

pub struct Sampler {
    pub kind: Kind,
    pub samples: Samples,
    pub(crate) in_place: Vec<Drawn>,
    pub(crate) replacing: Vec<Drawn>,
    /// Properties that change in place, and that neither the schema nor the samples give values for.
    pub never_drawn: Vec<Path>,
}

/// A property, or an entry of a map, with the values that it is given.
pub(crate) struct Drawn {
    pub path: Path,
    pub values: Vec<Value>,
    needs: Option<Value>,
}

impl Sampler {
    pub fn new(kind: Kind, samples: Samples) -> Self {
        let root = kind.schema().root.clone();
        let mut sampler =
            Self { kind, samples, in_place: vec![], replacing: vec![], never_drawn: vec![] };
        sampler.add_block(&root, &Path::default());
        sampler
    }

    /// A few properties for a history to keep coming back to, so that one is added, changed and
    /// removed in turn.
    pub fn focus(&self, random: &mut Rng) -> Vec<Path> {
        let key = self.samples.stack_key.as_deref().filter(|_| random.u8(..8) == 0);
        let is_candidate =
            |field: &&Drawn| key.is_none_or(|key| field.values.contains(&key.into()));
        let candidates: Vec<_> = self.in_place.iter().filter(is_candidate).collect();
        (0..2).filter_map(|_| Some(random.choice(&candidates)?.path.clone())).collect()
    }

    /// Adds, changes or removes one to three properties that change in place.
    pub fn edited(&self, properties: &Value, focus: &[Path], random: &mut Rng) -> Value {
        (0..random.usize(1..=3))
            .fold(properties.clone(), |edited, _| self.edit(&self.in_place, focus, edited, random))
    }

    /// Adds, changes or removes a property whose change replaces the resource.
    pub fn with_fixed_field_edited(&self, properties: &Value, random: &mut Rng) -> Value {
        self.edit(&self.replacing, &[], properties.clone(), random)
    }

    pub fn named(&self, properties: &Value, name: &str) -> Value {
        merged(properties, &json!({ self.kind.profile().name_property: name }))
    }

    /// With another of a few names, so that earlier ones come back.
    pub fn renamed(&self, properties: &Value, random: &mut Rng) -> Value {
        let others: Vec<_> =
            NAMES.into_iter().filter(|name| self.name(properties) != Some(name)).collect();
        self.named(properties, random.choice(others).unwrap_or_default())
    }

    pub fn name<'a>(&self, properties: &'a Value) -> Option<&'a str> {
        properties[self.kind.profile().name_property].as_str()
    }

    /// The same resource, with one value spelt in another way.
    pub fn respelt(&self, properties: &Value, random: &mut Rng) -> Value {
        let mut properties = properties.clone();
        if let Some((path, spellings)) = random.choice(&self.samples.spellings) {
            let path = Path::from(path.as_str());
            let place = path
                .get(&properties)
                .and_then(|given| spellings.iter().position(|one| one == given));
            if let Some(place) = place {
                path.set(&mut properties, spellings[(place + 1) % spellings.len()].clone().into());
            }
        }
        properties
    }

    /// The resource's own properties, each in its plain spelling.
    pub(crate) fn plainly_spelt(&self, properties: &Value) -> Value {
        let mut properties = own_properties(properties);
        for (path, spellings) in &self.samples.spellings {
            let path = Path::from(path.as_str());
            if path.get(&properties).is_some_and(|given| spellings.iter().any(|one| one == given)) {
                path.set(&mut properties, spellings[0].clone().into());
            }
        }
        properties
    }

    /// Without some of the values, which the resource then has without its template saying so.
    pub(crate) fn thinned(&self, properties: &Value, random: &mut Rng) -> Value {
        // A list that the template does not know of is another's, and is refused when it changes.
        let scalars = self.in_place.iter().filter(|field| {
            field.path.get(properties).is_some_and(|value| !value.is_array() && !value.is_object())
        });
        scalars.fold(properties.clone(), |kept, field| {
            let without = field.applied(&kept, &Value::Null);
            if random.bool() && self.is_valid(&without) { without } else { kept }
        })
    }

    /// An event may only refer to a secret.
    pub(crate) fn has_literal_secret(&self, properties: &Value) -> bool {
        let given = self.in_place.iter().filter_map(|field| field.path.get(properties)?.as_str());
        given.into_iter().any(|text| text.contains(PLANTED))
    }

    pub(crate) fn differ_in_fixed_field(&self, one: &Value, other: &Value) -> bool {
        self.name(one) != self.name(other)
            || self.replacing.iter().any(|field| field.path.get(one) != field.path.get(other))
    }

    pub fn in_place_paths(&self) -> impl Iterator<Item = &Path> {
        self.in_place.iter().map(|field| &field.path)
    }

    pub(crate) fn drawn(&self) -> impl Iterator<Item = &Drawn> {
        self.in_place.iter().chain(&self.replacing)
    }

    fn edit(&self, fields: &[Drawn], focus: &[Path], properties: Value, random: &mut Rng) -> Value {
        let given: Vec<_> =
            fields.iter().filter(|one| one.path.get(&properties).is_some()).collect();
        let in_focus: Vec<_> = fields.iter().filter(|one| focus.contains(&one.path)).collect();
        for _ in 0..DRAWS {
            // Most properties are absent, so those that are given get a share of their own.
            let field = match random.u8(..5) {
                0 | 1 => random.choice(&in_focus).copied(),
                2 => random.choice(&given).copied(),
                _ => None,
            };
            let Some(field) = field.or_else(|| random.choice(fields)) else { break };
            let current = field.path.get(&properties);
            let others: Vec<_> = field.values.iter().filter(|one| Some(*one) != current).collect();
            let value = random.choice(others).filter(|_| current.is_none() || random.bool());
            let edited = field.applied(&properties, value.unwrap_or(&Value::Null));
            if self.is_valid(&edited) {
                return edited;
            }
        }
        properties
    }

    fn is_valid(&self, properties: &Value) -> bool {
        let given = self.drawn().filter(|field| field.path.get(properties).is_some());
        let mut needed =
            given.flat_map(|field| &field.needs).flat_map(|needs| self.kind.leaves(needs));
        needed.all(|path| path.get(properties).is_some())
            && own_properties(properties).as_object().is_some_and(|own| self.kind.read(own).is_ok())
    }

    fn add_block(&mut self, block: &Block, within: &Path) {
        for property in &block.properties {
            let path = within.join(&property.name);
            let name = path.to_string();
            if COMMON.contains(&name.as_str()) || self.samples.undrawn.contains_key(&name) {
                continue;
            }
            let rule = self.kind.field(&path).map(|(field, effect)| (field.whole, effect));
            let is_replacing = matches!(rule, Some((_, Effect::Replace | Effect::Refuse(_))));
            let needs = self.samples.needs.get(&name).cloned();
            let drawn = |path, values| Drawn { path, values, needs: needs.clone() };
            let fields = match (self.samples.values.get(&name), &property.shape) {
                (Some(values), _) => vec![drawn(path, values.clone())],
                (None, Shape::Block(inner)) if !matches!(rule, Some((true, _))) => {
                    self.add_block(inner, &path);
                    continue;
                }
                _ if is_replacing => continue,
                (None, Shape::Boolean) => vec![drawn(path, vec![true.into(), false.into()])],
                (None, Shape::Choice(words)) => {
                    vec![drawn(path, words.iter().map(|word| word.as_str().into()).collect())]
                }
                (None, Shape::Map { value, .. }) if matches!(**value, Shape::Text { .. }) => {
                    let entry = |key| drawn(path.join(key), vec!["red".into(), "blue".into()]);
                    vec![entry("team"), entry("tier")]
                }
                _ => {
                    let is_changed_by_a_call = matches!(rule, Some((_, Effect::Modify(_))));
                    self.never_drawn.extend(is_changed_by_a_call.then_some(path));
                    continue;
                }
            };
            if is_replacing { &mut self.replacing } else { &mut self.in_place }.extend(fields);
        }
    }
}

impl Drawn {
    /// Null removes the property.
    pub fn applied(&self, properties: &Value, value: &Value) -> Value {
        let needs = self.needs.as_ref().filter(|_| !value.is_null());
        let mut edited =
            needs.map_or_else(|| properties.clone(), |needs| merged(properties, needs));
        self.path.set(&mut edited, value.clone());
        prune(&mut edited);
        edited
    }
}

/// `MovedFrom` is left out too, since it says nothing of the resource.
fn own_properties(properties: &Value) -> Value {
    let mut own = properties.as_object().cloned().unwrap_or_default();
    own.retain(|name, _| !SERVICE.contains(&name.as_str()) && name != "MovedFrom");
    own.into()
}

/// Drops nulls, and the blocks that this leaves empty.
fn prune(value: &mut Value) {
    if let Value::Object(block) = value {
        block.values_mut().for_each(prune);
        block.retain(|_, inner| {
            !inner.is_null() && inner.as_object().is_none_or(|inner| !inner.is_empty())
        });
    }
}
