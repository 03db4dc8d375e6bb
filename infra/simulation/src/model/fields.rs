//! What each field of a resource must be after an update or its rollback.

use std::collections::BTreeSet;
use std::sync::Arc;

use longhaul_engine::{Effect, Path, Unset};
use serde_json::Value;

use super::Wanted;
use super::likeness::{is_same, shows};
use crate::Sampler;

/// Where the model keeps a resource's power state, as if it were a property that is never given.
pub(crate) const POWER: &str = "Power";

#[derive(Clone, Debug)]
pub(crate) struct Fields {
    /// The properties of the last request that succeeded.
    pub accepted: Arc<Wanted>,
    /// What the resource held then, with the changes that people have made since.
    pub held: Value,
    /// Those that a later request may have changed, and that the next update must put right.
    pub unsettled: BTreeSet<Path>,
    /// Those that a rollback could not put back. An update of the policy alone leaves them so.
    pub unrestored: BTreeSet<Path>,
    /// An action is on its way, which may start or stop the resource at any time.
    pub is_acted_on: bool,
}

/// A field must have one of these values.
#[derive(Clone, Debug)]
pub(crate) struct Expected {
    pub path: Path,
    /// As a template would spell it. Null is absent.
    asked: Option<Value>,
    /// As the cloud spelt it.
    earlier: Option<Value>,
}

impl Fields {
    pub fn new(accepted: Arc<Wanted>, held: Value) -> Self {
        Self {
            accepted,
            held,
            unsettled: BTreeSet::new(),
            unrestored: BTreeSet::new(),
            is_acted_on: false,
        }
    }

    /// The fields that the cloud has, whose property differs from the accepted one.
    pub fn changed(&self, sampler: &Sampler, wanted: &Wanted) -> BTreeSet<Path> {
        let (old, new) = (&self.accepted.values, &wanted.values);
        let mut paths = cloud_fields(sampler, &[old, new]);
        paths.retain(|path| path.get(old) != path.get(new));
        paths
    }

    /// An update that may change these fields has been sent.
    pub fn begin_update(&mut self, changed: BTreeSet<Path>) {
        if changed.iter().any(|path| *path != "DeletionProtection".into()) {
            self.unsettled.append(&mut self.unrestored);
        }
        self.unsettled.extend(changed);
    }

    /// Whether a field that cannot change in place is to have another value.
    pub fn needs_replacement(&self, sampler: &Sampler, wanted: &Wanted) -> bool {
        self.changed(sampler, wanted).iter().any(|path| {
            matches!(sampler.kind.field(path), Some((_, Effect::Replace)))
                && target(sampler, wanted, path)
                    .is_some_and(|new| !shows(&new, at(path, &self.held)))
        })
    }

    /// What is asked for anew is as asked. A removed property has its default, or else stays.
    /// Nothing else has moved.
    pub fn after_update(&self, sampler: &Sampler, wanted: &Wanted) -> Vec<Expected> {
        let changed = self.changed(sampler, wanted);
        let is_in_play = |path: &Path| changed.contains(path) || self.unsettled.contains(path);
        let expected = self.checked(sampler, wanted).filter_map(|path| {
            let is_led = leaders(sampler, &path).any(|leader| is_in_play(&leader));
            let floats =
                floats(sampler, &path, &wanted.values) || floats(sampler, &path, &self.held);
            if (is_led || floats) && path.get(&wanted.values).is_none() {
                return None;
            }
            let earlier = Some(at(&path, &self.held).clone());
            let (asked, earlier) = match target(sampler, wanted, &path) {
                None if self.unsettled.contains(&path) => return None,
                Some(asked) if changed.contains(&path) => (Some(asked), None),
                Some(asked) if self.unsettled.contains(&path) || is_led => (Some(asked), earlier),
                _ => (self.asked_earlier(&path), earlier),
            };
            Some(Expected { path, asked, earlier })
        });
        expected.collect()
    }

    /// A request that failed may have changed what it asked for, and nothing else.
    pub fn after_failure(&self, sampler: &Sampler) -> Vec<Expected> {
        let mut expected = self.as_it_was(sampler);
        expected.retain(|one| one.path != POWER.into() && !is_power_property(sampler, &one.path));
        expected
    }

    /// Exactly what was there, apart from what was in doubt already.
    pub fn as_it_was(&self, sampler: &Sampler) -> Vec<Expected> {
        let is_settled = |path: &Path| {
            leaders(sampler, path).chain([path.clone()]).all(|one| !self.unsettled.contains(&one))
        };
        let earlier = |path: Path| Expected {
            earlier: Some(at(&path, &self.held).clone()),
            asked: self.asked_earlier(&path),
            path,
        };
        self.checked(sampler, &self.accepted).filter(is_settled).map(earlier).collect()
    }

    /// Takes what the cloud holds now, except for these fields, which are still to be put right.
    pub fn settle(&mut self, mut shown: Value, except: impl IntoIterator<Item = Path>) {
        self.unsettled = except.into_iter().collect();
        for path in self.unsettled.iter().chain(&self.unrestored) {
            path.set(&mut shown, at(path, &self.held).clone());
        }
        self.unsettled.remove(&POWER.into());
        self.unrestored.remove(&POWER.into());
        self.held = shown;
    }

    /// The properties are accepted while work on them goes on.
    pub fn accept_unfinished(&mut self, sampler: &Sampler, wanted: Arc<Wanted>) {
        for path in self.changed(sampler, &wanted) {
            if let Some(value) = target(sampler, &wanted, &path) {
                path.set(&mut self.held, value);
            }
            self.unsettled.insert(path);
        }
        self.accepted = wanted;
    }

    /// What the cloud has added to a value, such as an address, it may choose anew.
    fn asked_earlier(&self, path: &Path) -> Option<Value> {
        path.get(&self.accepted.values).filter(|asked| shows(asked, at(path, &self.held))).cloned()
    }

    fn checked(&self, sampler: &Sampler, wanted: &Wanted) -> impl Iterator<Item = Path> {
        let mut paths = cloud_fields(sampler, &[&wanted.values, &self.accepted.values]);
        paths.extend(sampler.drawn().map(|field| field.path.clone()).chain([POWER.into()]));
        paths.retain(|path| {
            let is_power = *path == POWER.into() || is_power_property(sampler, path);
            if is_power_property(sampler, path) && path.get(&wanted.values).is_none() {
                return false;
            }
            let is_unrestored = leaders(sampler, path)
                .chain([path.clone()])
                .any(|one| self.unrestored.contains(&one));
            is_visible(sampler, path) && !is_unrestored && !(is_power && self.is_acted_on)
        });
        paths.into_iter()
    }
}

impl Expected {
    pub fn is_met(&self, sampler: &Sampler, shown: &Value) -> bool {
        // Clouds leave out a default, unless it is a boolean that could be taken for false.
        let default = match unset(sampler, &self.path) {
            Unset::Default(default) if !default.is_boolean() => default,
            _ => Value::Null,
        };
        let or_default =
            |value: &Value| if value.is_null() { default.clone() } else { value.clone() };
        let shown = &or_default(at(&self.path, shown));
        let is_as_asked = |asked: &Value| {
            shows(asked, shown) && !shows_fuller_sample(sampler, &self.path, asked, shown)
        };
        self.earlier.as_ref().is_some_and(|earlier| is_same(&or_default(earlier), shown))
            || self.asked.as_ref().is_some_and(is_as_asked)
    }

    pub fn describe(&self, shown: &Value) -> String {
        let values = self.asked.iter().chain(&self.earlier).map(Value::to_string);
        let values = values.collect::<Vec<_>>().join(" or ");
        format!("{} is {}, not {values}", self.path, at(&self.path, shown))
    }

    pub fn was_absent(&self) -> bool {
        self.earlier.as_ref().is_some_and(Value::is_null)
    }
}

/// Every property that is given is as asked.
pub(crate) fn as_given(sampler: &Sampler, wanted: &Wanted) -> Vec<Expected> {
    let given = cloud_fields(sampler, &[&wanted.values]).into_iter();
    let expected =
        |path: Path| Expected { asked: path.get(&wanted.values).cloned(), earlier: None, path };
    given.filter(|path| is_visible(sampler, path)).map(expected).collect()
}

/// The same, and what changes in place and is not given has its default. No history comes into it.
pub(crate) fn as_if_new(sampler: &Sampler, wanted: &Wanted) -> Vec<Expected> {
    let omitted = sampler.in_place.iter().map(|field| &field.path).filter(|path| {
        path.get(&wanted.values).is_none()
            && is_visible(sampler, path)
            && leaders(sampler, path).next().is_none()
    });
    let defaults = omitted.filter_map(|path| {
        Some(Expected {
            asked: Some(target(sampler, wanted, path)?),
            earlier: None,
            path: path.clone(),
        })
    });
    defaults.chain(as_given(sampler, wanted)).collect()
}

/// Whether the kind's own rules, such as that a disk cannot shrink, stop these fields of a resource
/// that holds `shown` from taking the values in `wanted`.
pub(crate) fn kind_refuses(
    sampler: &Sampler,
    wanted: &Value,
    paths: &BTreeSet<Path>,
    shown: &Value,
) -> bool {
    let lacks_consent = sampler.samples.consent.as_ref().is_some_and(|name| wanted[name] != true);
    let needs_consent =
        |path: &Path| is_judged_by_cloud(sampler, path) && path.get(wanted) != path.get(shown);
    if lacks_consent && paths.iter().any(needs_consent) {
        return true;
    }
    let stays = |path: &&Path| path.get(wanted).is_none() && unset(sampler, path) == Unset::Keep;
    let mut current = wanted.clone();
    for path in sampler.in_place.iter().map(|field| &field.path).filter(stays).chain(paths) {
        if path.get(shown).or(path.get(&current)).is_some() {
            path.set(&mut current, at(path, shown).clone());
        }
    }
    let read = |values: &Value| Some(sampler.kind.read_leniently(values.as_object()?).0);
    read(&current).zip(read(wanted)).is_some_and(|(current, wanted)| {
        let plan = sampler.kind.plan(&current, &wanted);
        !plan.refusals.is_empty() || !plan.replacing.is_empty()
    })
}

/// The same, also if the fields that the properties leave out are counted with them.
pub(crate) fn kind_must_refuse(
    sampler: &Sampler,
    wanted: &Value,
    paths: &BTreeSet<Path>,
    shown: &Value,
) -> bool {
    !paths.iter().any(|path| is_judged_by_cloud(sampler, path))
        && kind_refuses(sampler, wanted, paths, shown)
        && {
            let mut completed = wanted.clone();
            for path in sampler.in_place_paths().filter(|path| !paths.contains(path)) {
                if let (None, Some(value)) = (path.get(wanted), path.get(shown)) {
                    path.set(&mut completed, value.clone());
                }
            }
            kind_refuses(sampler, &completed, paths, shown)
        }
}

/// Whether a successor asks for something that only its predecessor can have.
pub(crate) fn collides(sampler: &Sampler, held: &Value, wanted: &Value) -> bool {
    let fields = sampler.kind.groups().iter().flat_map(|group| &group.fields);
    let mut paths = fields.filter(|field| field.exclusive).map(|field| &field.path);
    paths.any(|path| path.get(held).is_some_and(|value| Some(value) == path.get(wanted)))
}

/// Whether the cloud moves this field by itself, on a resource with these properties.
pub(crate) fn floats(sampler: &Sampler, path: &Path, values: &Value) -> bool {
    let with = sampler.samples.floats.get(&path.to_string());
    with.is_some_and(|with| Path::from(with.as_str()).get(values).is_some())
}

pub(crate) fn holds_up_data(sampler: &Sampler, path: &Path) -> bool {
    sampler.kind.field(path).is_some_and(|(field, _)| field.holds_up_data)
}

pub(crate) fn is_write_only(sampler: &Sampler, path: &Path) -> bool {
    sampler.samples.write_only.contains_key(&path.to_string())
}

pub(crate) fn unset(sampler: &Sampler, path: &Path) -> Unset {
    sampler.kind.field(path).map_or(Unset::Keep, |(field, _)| field.unset.clone())
}

/// The fields that this one moves with.
pub(crate) fn leaders<'a>(
    sampler: &'a Sampler,
    path: &Path,
) -> impl Iterator<Item = Path> + use<'a> {
    let power = sampler.samples.power.as_ref().filter(|_| *path == POWER.into());
    let others = sampler.samples.follows.get(&path.to_string()).into_iter().flatten();
    others.chain(power).map(|leader| leader.as_str().into())
}

pub(crate) fn is_power_property(sampler: &Sampler, path: &Path) -> bool {
    sampler.samples.power.as_ref().is_some_and(|power| *path == power.as_str().into())
}

/// The value that these properties mean for a field. `None` if it is to stay as it is.
fn target(sampler: &Sampler, wanted: &Wanted, path: &Path) -> Option<Value> {
    path.get(&wanted.values).cloned().or_else(|| match unset(sampler, path) {
        Unset::Default(value) => Some(value),
        Unset::Clear => Some(Value::Null),
        Unset::Keep => None,
    })
}

fn cloud_fields(sampler: &Sampler, properties: &[&Value]) -> BTreeSet<Path> {
    let leaves = properties.iter().flat_map(|values| sampler.kind.leaves(values));
    leaves.filter(|path| !is_local(sampler, path)).collect()
}

fn is_judged_by_cloud(sampler: &Sampler, path: &Path) -> bool {
    sampler.kind.field(path).is_some_and(|(field, _)| field.judged_by_cloud)
}

fn is_local(sampler: &Sampler, path: &Path) -> bool {
    matches!(sampler.kind.field(path), Some((_, Effect::Local)))
}

pub(crate) fn is_visible(sampler: &Sampler, path: &Path) -> bool {
    !is_local(sampler, path) && sampler.samples.write_only.get(&path.to_string()) != Some(&None)
}

/// A cloud may add to a block, but an entry that another sample gave it has been left over.
fn shows_fuller_sample(sampler: &Sampler, path: &Path, asked: &Value, shown: &Value) -> bool {
    let samples = sampler.drawn().filter(|field| field.path == *path).flat_map(|one| &one.values);
    samples.into_iter().any(|other| {
        !shows(other, asked) && shows(other, shown) && (other.is_array() || other.is_object())
    })
}

fn at<'a>(path: &Path, values: &'a Value) -> &'a Value {
    path.get(values).unwrap_or(&Value::Null)
}
