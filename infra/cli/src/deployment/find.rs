//! From what a person typed to the owners that it can mean.

use std::cmp::Reverse;

use longhaul_engine::Receipt;
use longhaul_engine::status::{Holdings, Inventory, Resource};

use super::{everything, owner};
use crate::failure::{Failure, Outcome};

pub struct Found {
    pub holdings: Holdings,
    /// Oldest first.
    pub history: Vec<Receipt>,
}

/// The one owner that has something now, if any, and then those that had, the latest first.
pub async fn owners(inventory: &Inventory, id: &str) -> Outcome<(Found, Vec<Found>)> {
    let mut found = Vec::new();
    for holdings in matching(inventory, id).await? {
        let history = inventory.history(&holdings.mark).await.map_err(Failure::new)?;
        found.push(Found { holdings, history });
    }
    let active: Vec<_> =
        found.iter().map(|one| &one.holdings).filter(|one| is_active(one)).collect();
    if active.len() > 1 {
        let names: Vec<_> = active.into_iter().map(describe).collect();
        return Err(Failure::new(format!("{id} could be any of {}", names.join("; "))));
    }
    found.sort_by_key(|one| {
        Reverse((is_active(&one.holdings), one.history.last().map(|last| last.answered_at)))
    });
    let mut found = found.into_iter();
    let first = found.next().ok_or_else(|| {
        Failure::new(format!(
            "nothing has been known as {id} in the last week; `longhaul status` lists the resources"
        ))
    })?;
    Ok((first, found.collect()))
}

/// The one resource that `id` names.
pub async fn resource(inventory: &Inventory, id: &str) -> Outcome<Resource> {
    let (Found { holdings, .. }, _) = owners(inventory, id).await?;
    match named(&holdings, id).as_slice() {
        [only] => Ok((*only).clone()),
        [] => Err(Failure::new(format!(
            "Longhaul manages no resource as {id} now; `longhaul status` with that id shows why"
        ))),
        _ => Err(Failure::new(format!("give one physical id of {}", describe(&holdings)))),
    }
}

/// All of the owner's resources if `id` names the owner, and otherwise the one with that id.
pub fn named<'a>(holdings: &'a Holdings, id: &str) -> Vec<&'a Resource> {
    let all = holdings.resources.iter();
    let exact: Vec<_> =
        all.clone().filter(|one| one.physical_id.eq_ignore_ascii_case(id)).collect();
    if exact.is_empty() && is_owner(holdings, id) { all.collect() } else { exact }
}

async fn matching(inventory: &Inventory, id: &str) -> Outcome<Vec<Holdings>> {
    let has = |holdings: &Holdings| {
        holdings.resources.iter().any(|one| one.physical_id.eq_ignore_ascii_case(id))
    };
    if let Some(mark) = inventory.mark_of(id).await.map_err(Failure::new)?
        && let Some(holdings) = inventory.holdings(&mark).await.map_err(Failure::new)?.filter(has)
    {
        return Ok(vec![holdings]);
    }
    let mut all = everything(inventory).await?;
    all.retain(|holdings| {
        let asked =
            holdings.unconfirmed.iter().filter(|one| !one.is_wait).map(|one| &one.physical_id);
        let mut others = holdings.former_ids.iter().chain(asked);
        is_owner(holdings, id)
            || has(holdings)
            || others.any(|other| other.eq_ignore_ascii_case(id))
    });
    Ok(all)
}

fn is_owner(holdings: &Holdings, id: &str) -> bool {
    holdings.owner.name() == id || owner(&holdings.owner) == id
}

fn is_active(holdings: &Holdings) -> bool {
    !holdings.resources.is_empty() || !holdings.unconfirmed.is_empty()
}

fn describe(holdings: &Holdings) -> String {
    let ids: Vec<_> = holdings.resources.iter().map(|one| one.physical_id.as_str()).collect();
    let ids = if ids.is_empty() { String::new() } else { format!(" ({})", ids.join(", ")) };
    format!("{}{ids}", owner(&holdings.owner))
}
