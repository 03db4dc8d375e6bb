//! One resource can have several ids, as a project has a name and a number.

use serde_json::Value;

use super::{Difference, Effect, Kind};

impl Kind {
    /// The id that these properties give to a resource which keeps its present name.
    pub(crate) fn id_in_place(&self, values: &Value, actual: &Value) -> Option<String> {
        let property = self.profile().name_property;
        let (name, mut values) = (actual.get(property)?.as_str()?, values.clone());
        let given = values.as_object_mut()?.entry(property).or_insert_with(|| name.into());
        given.as_str().filter(|given| given.eq_ignore_ascii_case(name))?;
        self.rules.physical_id(&values, name).ok()
    }

    /// Whether the difference is in a part of the id.
    pub(crate) fn moves_id(&self, difference: &Difference, values: &Value) -> bool {
        let is_fixed = matches!(self.field(&difference.path), Some((_, Effect::Replace)));
        difference.actual.as_ref().filter(|_| is_fixed).is_some_and(|actual| {
            let mut other = values.clone();
            difference.path.set(&mut other, actual.clone());
            let [one, other] = [values, &other].map(|values| self.rules.physical_id(values, "a"));
            one.is_ok_and(|one| other.is_ok_and(|other| one != other))
        })
    }
}
