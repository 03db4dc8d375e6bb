//! Brings a resource back to its accepted properties. It accepts nothing new, so the checkpoints
//! and precautions of the owner's requests stay as they are.

use crate::core::Turn;
use crate::core::verdict::Verdict;
use crate::record::{Code, Converge, Goal, Lane, Mode, Operation};
use crate::{Difference, Path};

impl Turn<'_> {
    pub(super) fn goal_to_reconcile(&self, lane: &Lane) -> Result<Goal, Verdict> {
        self.unless_stack_waits()?;
        self.unless_at_rest(lane)?;
        let configuration = &lane.configuration;
        if !configuration.put_back.is_empty() {
            let reason = format!(
                "a rollback of {} is unfinished, so it is unclear which properties count; continue \
                 the rollback, or update the stack",
                lane.id
            );
            return Err(Verdict::new(Code::Conflict, reason));
        }
        // Dated as the resource is, so that it outdates none of the owner's requests.
        let mut goal = Converge::new(Mode::Reconcile, &configuration.accepted, lane.origin.at);
        goal.settled = configuration.accepted.literals().into();
        let unrestored = configuration.unrestored.iter().map(|difference| &difference.path);
        let mut in_doubt = configuration.touched.keys().chain(unrestored);
        goal.shortfall = in_doubt.find(|path| goal.settled.contains(*path)).map(|path| {
            format!("{path} is a literal secret, which only an update of the stack can send again")
        });
        Ok(goal.into())
    }

    /// SUCCESS only if no drift is left.
    pub(in crate::core) fn finish_reconciling(
        &mut self,
        lane: &mut Lane,
        operation: &Operation,
        goal: &Converge,
        drift: Vec<Difference>,
    ) -> Verdict {
        let fields: Vec<_> = drift.iter().map(|difference| difference.path.to_string()).collect();
        if goal.shortfall.is_none() {
            let literals = goal.wanted.literals();
            let configuration = &mut lane.configuration;
            configuration.touched = Default::default();
            configuration.unset_secrets.content.retain(|path: &Path| literals.contains(path));
        }
        self.report_drift(lane, &operation.id, drift);
        let (id, fields) = (&lane.id, fields.join(", "));
        let reason = match (fields.is_empty(), goal.shortfall.as_deref()) {
            (true, None) => return Verdict::done(),
            (true, Some(why)) => format!("{id} may still differ: {why}"),
            (false, why) => {
                format!(
                    "{id} still differs in {fields}: {}",
                    why.unwrap_or("no call changes that in place")
                )
            }
        };
        Verdict::new(Code::Refused, reason)
    }
}
