//! What a delete may do to a resource.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Safeguards {
    pub protects: bool,
    pub retains: bool,
    pub backs_up: bool,
}

/// The two differ only while it is unknown whether a request took effect, as after a cancellation.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Policy {
    pub least: Safeguards,
    pub most: Safeguards,
}

impl Safeguards {
    fn combined(self, other: Self, combine: fn(bool, bool) -> bool) -> Self {
        Self {
            protects: combine(self.protects, other.protects),
            retains: combine(self.retains, other.retains),
            backs_up: combine(self.backs_up, other.backs_up),
        }
    }

    fn or_safer(self, other: Self) -> Self {
        self.combined(other, |one, other| one || other)
    }
}

impl Policy {
    pub fn exactly(safeguards: Safeguards) -> Self {
        Self { least: safeguards, most: safeguards }
    }

    /// A request has been sent that may put these in force.
    pub fn or_perhaps(self, asked: Safeguards) -> Self {
        Self {
            least: self.least.combined(asked, |one, other| one && other),
            most: self.most.or_safer(asked),
        }
    }

    /// A request was taken and did not become the resource's properties, so the safer applies.
    pub fn tightened(self, asked: Safeguards) -> Self {
        Self { least: self.least.or_safer(asked), most: self.most.or_safer(asked) }
    }

    /// Retaining destroys nothing, so protection does not stop it.
    pub fn must_refuse_delete(self) -> bool {
        self.least.protects && !self.most.retains
    }

    pub fn may_refuse_delete(self) -> bool {
        self.most.protects && !self.least.retains
    }
}
