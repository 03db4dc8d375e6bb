use std::collections::{BTreeSet, VecDeque};

use indexmap::IndexMap;

/// Hands out resources as soon as those they wait for have finished.
pub(crate) struct Order {
    places: IndexMap<String, Place>,
    ready: VecDeque<usize>,
}

#[derive(Default)]
struct Place {
    waits_for: usize,
    followers: Vec<usize>,
}

type Dependencies<'a> = (&'a String, &'a BTreeSet<String>);

impl Order {
    /// Each after its dependencies. Those that are not among the resources are ignored.
    pub fn forwards<'a>(resources: impl Iterator<Item = Dependencies<'a>>) -> Self {
        Self::new(resources.collect(), |resource, dependency| (dependency, resource))
    }

    /// Each before its dependencies.
    pub fn backwards<'a>(resources: impl Iterator<Item = Dependencies<'a>>) -> Self {
        Self::new(resources.collect(), |resource, dependency| (resource, dependency))
    }

    pub fn next_ready(&mut self) -> Option<String> {
        self.places.get_index(self.ready.pop_front()?).map(|(id, _)| id.clone())
    }

    pub fn finish(&mut self, logical_id: &str) {
        let Some(place) = self.places.get_mut(logical_id) else { return };
        for follower in std::mem::take(&mut place.followers) {
            self.places[follower].waits_for -= 1;
            if self.places[follower].waits_for == 0 {
                self.ready.push_back(follower);
            }
        }
    }

    /// Gives every resource its turn, and returns them in that order.
    pub fn run(&mut self) -> Vec<String> {
        std::iter::from_fn(|| self.next_ready().inspect(|logical_id| self.finish(logical_id)))
            .collect()
    }

    /// The resources whose turn would never come.
    pub fn stuck(mut self) -> Vec<String> {
        self.run();
        self.places.into_iter().filter(|(_, place)| place.waits_for > 0).map(|(id, _)| id).collect()
    }

    fn new(resources: Vec<Dependencies<'_>>, edge: fn(usize, usize) -> (usize, usize)) -> Self {
        let mut places: IndexMap<String, Place> =
            resources.iter().map(|(id, _)| ((*id).clone(), Place::default())).collect();
        for (index, (_, dependencies)) in resources.iter().enumerate() {
            for dependency in *dependencies {
                let Some(dependency) = places.get_index_of(dependency) else { continue };
                let (first, then) = edge(index, dependency);
                places[first].followers.push(then);
                places[then].waits_for += 1;
            }
        }
        let ready = (0..places.len()).filter(|index| places[*index].waits_for == 0).collect();
        Self { places, ready }
    }
}
