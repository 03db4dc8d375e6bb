//! What a deployment's operator has allowed requests to use. By default that is nothing.

use std::collections::BTreeMap;

use longhaul_protocol::properties::{Path, Problem};
use serde::Serialize;

/// Stands for the six characters that Secrets Manager adds to a secret's name in its ARN.
pub(crate) const SECRET_SUFFIX: &str = "-??????";
const PARTITION: &str = "PARTITION";
const REGION: &str = "REGION";
const ACCOUNT: &str = "ACCOUNT";

/// A parameter of the deployment that opens something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Allowance {
    EventSenders,
    AdoptableIds,
    SnapshotArns,
    SecretArns,
    KmsKeyArns,
    RedshiftRoleArns,
}

/// Something that a property asks Longhaul's roles to use.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Use {
    pub parameter: Allowance,
    pub property: Path,
    /// A physical id or an ARN. A `*` in it is a part that the request leaves open.
    pub value: String,
}

#[derive(Clone, Debug, Default)]
pub struct Allowances {
    /// Any ARN in the deployment's own partition, region and account.
    pub home: String,
    /// Patterns as IAM reads them, with `*` and `?`. An event does not say who sent it, so only the
    /// bus can tell senders apart, and here it counts only whether there are any.
    pub patterns: BTreeMap<Allowance, Vec<String>>,
}

impl Allowance {
    const ALL: [Self; 6] = [
        Self::EventSenders,
        Self::AdoptableIds,
        Self::SnapshotArns,
        Self::SecretArns,
        Self::KmsKeyArns,
        Self::RedshiftRoleArns,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::EventSenders => "EventSenders",
            Self::AdoptableIds => "AdoptableIds",
            Self::SnapshotArns => "SnapshotArns",
            Self::SecretArns => "SecretArns",
            Self::KmsKeyArns => "KmsKeyArns",
            Self::RedshiftRoleArns => "RedshiftRoleArns",
        }
    }
}

impl Use {
    pub fn new(parameter: Allowance, property: impl Into<Path>, value: impl Into<String>) -> Self {
        Self { parameter, property: property.into(), value: value.into() }
    }

    /// The ARN of something in the deployment's region, and by default in its account.
    pub fn local_arn(service: &str, account: Option<&str>, resource: &str) -> String {
        format!("arn:{PARTITION}:{service}:{REGION}:{}:{resource}", account.unwrap_or(ACCOUNT))
    }
}

impl Allowances {
    pub fn everything() -> Self {
        let patterns = Allowance::ALL.map(|parameter| (parameter, vec!["*".to_owned()]));
        Self { home: String::new(), patterns: patterns.into() }
    }

    /// Sets a parameter from its text, in which commas separate the patterns.
    pub fn set(&mut self, parameter: Allowance, list: &str) {
        let patterns = list.split(',').map(str::trim).filter(|pattern| !pattern.is_empty());
        self.patterns.insert(parameter, patterns.map(str::to_owned).collect());
    }

    pub(crate) fn takes_events(&self) -> bool {
        self.patterns.get(&Allowance::EventSenders).is_some_and(|senders| !senders.is_empty())
    }

    /// Why this is not allowed, if it is not.
    pub(crate) fn objection(&self, wanted: &Use) -> Option<Problem> {
        let value = self.spelt_out(&wanted.value);
        let mut patterns = self.patterns.get(&wanted.parameter).into_iter().flatten();
        let is_allowed = patterns.any(|pattern| match wanted.parameter {
            Allowance::AdoptableIds => {
                fits(&pattern.to_ascii_lowercase(), &value.to_ascii_lowercase())
            }
            Allowance::SecretArns => fits_secret(pattern, &value),
            _ => fits(pattern, &value),
        });
        let parameter = wanted.parameter.name();
        let why = format!("{value} is not allowed; add it to Longhaul's parameter {parameter}");
        (!is_allowed).then(|| Problem::new(wanted.property.clone(), why))
    }

    /// Fills in what [`Use::local_arn`] left to the deployment.
    pub(crate) fn spelt_out(&self, value: &str) -> String {
        let mut parts: Vec<_> = value.splitn(6, ':').collect();
        let home: Vec<_> = self.home.split(':').collect();
        for (index, blank) in [(1, PARTITION), (3, REGION), (4, ACCOUNT)] {
            if let Some((part, own)) = parts.get_mut(index).zip(home.get(index))
                && *part == blank
            {
                *part = own;
            }
        }
        parts.join(":")
    }
}

/// A reference may leave out the suffix of the secret's ARN, which the pattern may spell out.
fn fits_secret(pattern: &str, arn: &str) -> bool {
    let stem = arn.strip_suffix(SECRET_SUFFIX).unwrap_or(arn);
    let is_suffix = |text: &str| {
        text.len() == SECRET_SUFFIX.len() - 1 && text.bytes().all(|one| one.is_ascii_alphanumeric())
    };
    let pattern_stem = pattern.rsplit_once('-').filter(|(_, suffix)| is_suffix(suffix));
    fits(pattern, arn)
        || fits(pattern, &format!("{stem}{SECRET_SUFFIX}"))
        || pattern_stem.is_some_and(|(pattern, _)| fits(pattern, stem))
}

/// Only a `*` in the pattern covers a `*` in the text.
fn fits(pattern: &str, text: &str) -> bool {
    let text: Vec<char> = text.chars().collect();
    // Whether the pattern so far can cover the text up to each place.
    let mut covers = vec![false; text.len() + 1];
    covers[0] = true;
    for symbol in pattern.chars() {
        if symbol == '*' {
            let first = covers.iter().position(|covered| *covered).unwrap_or(covers.len());
            covers[first..].fill(true);
            continue;
        }
        for (place, letter) in text.iter().enumerate().rev() {
            covers[place + 1] =
                covers[place] && (symbol == *letter || symbol == '?' && *letter != '*');
        }
        covers[0] = false;
    }
    covers[text.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(parameter: Allowance, list: &str, value: &str) -> bool {
        let mut allowances =
            Allowances { home: "arn:aws:sqs:eu-west-1:111:events".into(), ..Allowances::default() };
        allowances.set(parameter, list);
        allowances.objection(&Use::new(parameter, "Property", value)).is_none()
    }

    #[test]
    fn a_pattern_covers_the_whole_id_in_any_case() {
        for (list, id, expected) in [
            ("", "sales", false),
            (" , ", "", false),
            ("sales", "sales-eu", false),
            ("ales", "sales", false),
            ("other, sales", "sales", true),
            ("sales-*", "sales-eu", true),
            ("sales-*", "sales", false),
            ("s*s*-??", "sales-eu", true),
            ("s*s*-??", "sales-eur", false),
            (
                "/subscriptions/1/resourceGroups/Edge/*",
                "/subscriptions/1/resourcegroups/edge/a",
                true,
            ),
        ] {
            assert_eq!(allows(Allowance::AdoptableIds, list, id), expected, "{list} {id}");
        }
    }

    #[test]
    fn a_part_that_the_request_leaves_open_needs_a_star() {
        let open = Use::local_arn("redshift", None, "snapshot:*/nightly");
        for (cluster, expected) in [("*", true), ("sales", false), ("sales*", false), ("?", false)]
        {
            let pattern = format!("arn:aws:redshift:eu-west-1:111:snapshot:{cluster}/nightly");
            assert_eq!(allows(Allowance::SnapshotArns, &pattern, &open), expected, "{pattern}");
        }
    }

    #[test]
    fn a_secret_is_known_with_or_without_its_suffix() {
        let arn = |name| format!("arn:aws:secretsmanager:eu-west-1:111:secret:{name}");
        for (pattern, reference, expected) in [
            ("db-AbC123", "db-??????", true),
            ("db-AbC123", "db", true),
            ("db-AbC123", "db-AbC123", true),
            ("db-AbC123", "db-XyZ789", false),
            ("db-??????", "db-??????", true),
            ("db-??????", "db-other-??????", false),
            ("db-admin*", "db-??????", false),
            ("db/*", "db/admin-??????", true),
        ] {
            let found = allows(Allowance::SecretArns, &arn(pattern), &arn(reference));
            assert_eq!(found, expected, "{pattern} {reference}");
        }
    }
}
