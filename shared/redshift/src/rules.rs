//! The rules for single properties that the schema cannot express.

use std::net::Ipv4Addr;

use aws_sdk_redshift::primitives::{DateTime, DateTimeFormat};
use longhaul_engine::{Mark, Path, Problem};

use crate::conflicts;
use crate::spec::Spec;

const SHORTEST_WINDOW_MINUTES: i32 = 30;
const MINUTES_IN_A_WEEK: i32 = 7 * 24 * 60;
const LOG_TYPES: [&str; 3] = ["connectionlog", "userlog", "useractivitylog"];

/// Whether the rule is broken, the property to blame, and what to say of it.
pub(crate) type Rule = (bool, &'static str, &'static str);

pub(crate) fn broken(rules: impl IntoIterator<Item = Rule>) -> Vec<Problem> {
    let broken = rules.into_iter().filter(|(is_broken, ..)| *is_broken);
    broken.map(|(_, property, message)| Problem::new(property, message)).collect()
}

pub(crate) fn validate(spec: &Spec) -> Vec<Problem> {
    let topics = [login, security, upkeep, snapshots, references];
    let mut problems = broken(topics.iter().flat_map(|topic| topic(spec)));
    problems.extend(conflicts::of_any_cluster(spec));
    let logs = spec.logging_properties.iter().flat_map(|logging| &logging.log_exports);
    problems.extend(broken([(
        logs.flatten().any(|log| !LOG_TYPES.contains(&log.as_str())),
        "LoggingProperties.LogExports",
        "must be among connectionlog, userlog and useractivitylog",
    )]));
    problems.extend(misfits(
        ("IamRoles", &spec.iam_roles),
        |role| is_arn(role, "iam", "role/"),
        "must be a role's ARN, not its name (use Fn::GetAtt ROLE.Arn)",
    ));
    problems.extend(misfits(
        ("VpcSecurityGroupIds", &spec.vpc_security_group_ids),
        |id| id.starts_with("sg-"),
        "must be an id that starts with sg-, not a name (use Fn::GetAtt GROUP.GroupId)",
    ));
    for (key, value) in spec.tags.iter().flatten() {
        problems.extend(
            tag_fault(key, value).map(|fault| Problem::new(Path::from("Tags").join(key), fault)),
        );
    }
    problems
}

pub(crate) fn port_range(spec: &Spec) -> Rule {
    let outside = spec.port.is_some_and(|port| !matches!(port, 5431..=5455 | 8191..=8215));
    (
        outside && spec.has_managed_storage(),
        "Port",
        "must be in 5431-5455 or 8191-8215 for RA3 and RG nodes",
    )
}

pub(crate) fn time(text: &str) -> Option<DateTime> {
    DateTime::from_str(text, DateTimeFormat::DateTimeWithOffset).ok()
}

fn login(spec: &Spec) -> Vec<Rule> {
    let user = spec.master_username.as_deref();
    vec![
        (user.is_none() && !spec.restores(), "MasterUsername", "is required"),
        (
            user.is_some_and(|user| user.eq_ignore_ascii_case("public")),
            "MasterUsername",
            "must not be PUBLIC",
        ),
        (
            spec.password().is_some_and(|password| !is_valid_password(password)),
            "MasterUserPassword",
            "must be 8 to 64 printable ASCII characters, with an uppercase letter, a lowercase letter \
             and a digit, and without spaces, quotes, \\, / or @",
        ),
    ]
}

fn security(spec: &Spec) -> Vec<Rule> {
    // Redshift reports keys by ARN, so a change of alias could be neither seen nor waited for.
    let key = |key: &Option<String>, property| {
        (
            key.as_ref().is_some_and(|key| key.contains("alias/")),
            property,
            "must be a key's id or ARN, not an alias",
        )
    };
    vec![
        key(&spec.kms_key_id, "KmsKeyId"),
        key(&spec.master_password_secret_kms_key_id, "MasterPasswordSecretKmsKeyId"),
        (
            spec.namespace_resource_policy.as_ref().is_some_and(|policy| !policy.is_object()),
            "NamespaceResourcePolicy",
            "must be a policy document, as an object or JSON text",
        ),
    ]
}

fn upkeep(spec: &Spec) -> Vec<Rule> {
    let timestamp = |text: &Option<String>, property| {
        (
            text.as_deref().is_some_and(|text| time(text).is_none()),
            property,
            "must look like 2027-11-20T00:00:00Z",
        )
    };
    let window = spec.preferred_maintenance_window.as_deref().map(window_minutes);
    vec![
        (
            window.is_some_and(|minutes| minutes < Some(SHORTEST_WINDOW_MINUTES)),
            "PreferredMaintenanceWindow",
            "must run between two times of the week, such as sun:05:00, at least 30 minutes apart",
        ),
        timestamp(&spec.defer_maintenance_start_time, "DeferMaintenanceStartTime"),
        timestamp(&spec.defer_maintenance_end_time, "DeferMaintenanceEndTime"),
    ]
}

fn snapshots(spec: &Spec) -> Vec<Rule> {
    let manual_days =
        |days, property| (days == Some(0), property, "must be -1, for ever, or from 1 to 3653");
    vec![
        manual_days(spec.manual_snapshot_retention_period, "ManualSnapshotRetentionPeriod"),
        manual_days(
            spec.snapshot_copy_manual_retention_period,
            "SnapshotCopyManualRetentionPeriod",
        ),
        (
            spec.snapshot_copy_retention_period.is_some_and(|days| !(1..=35).contains(&days)),
            "SnapshotCopyRetentionPeriod",
            "must be from 1 to 35",
        ),
    ]
}

/// A name where Redshift wants an ARN, or the like: what comes of mixing up `Ref` and `Fn::GetAtt`.
fn references(spec: &Spec) -> Vec<Rule> {
    let all = |text: &Option<String>, fits: fn(&str) -> bool| text.as_deref().is_none_or(fits);
    let name = |text: &Option<String>, property| {
        (!all(text, |text| !text.starts_with("arn:")), property, "must be a name, not an ARN")
    };
    let key = |key: &Option<String>, property| {
        let fits = |key: &str| !key.starts_with("arn:") || is_arn(key, "kms", "");
        (!all(key, fits), property, "must be a KMS key's id or ARN")
    };
    let bucket = spec.logging_properties.as_ref().and_then(|logging| logging.bucket_name.clone());
    vec![
        (
            !all(&spec.elastic_ip, |address| address.parse::<Ipv4Addr>().is_ok()),
            "ElasticIp",
            "must be the IPv4 address itself, not its allocation's id",
        ),
        (
            !all(&spec.snapshot_arn, |arn| arn.starts_with("arn:")),
            "SnapshotArn",
            "must be an ARN, not a name",
        ),
        (
            !all(&spec.owner_account, |id| {
                id.len() == 12 && id.chars().all(|one| one.is_ascii_digit())
            }),
            "OwnerAccount",
            "must be an account's 12 digits",
        ),
        key(&spec.kms_key_id, "KmsKeyId"),
        key(&spec.master_password_secret_kms_key_id, "MasterPasswordSecretKmsKeyId"),
        name(&spec.cluster_subnet_group_name, "ClusterSubnetGroupName"),
        name(&spec.cluster_parameter_group_name, "ClusterParameterGroupName"),
        name(&bucket, "LoggingProperties.BucketName"),
    ]
}

fn misfits(
    (property, list): (&str, &Option<Vec<String>>),
    fits: fn(&str) -> bool,
    message: &str,
) -> Vec<Problem> {
    let misfits = list.iter().flatten().enumerate().filter(|(_, item)| !fits(item));
    misfits.map(|(index, _)| Problem::new(Path::from(property).join(index), message)).collect()
}

fn is_arn(text: &str, service: &str, resource: &str) -> bool {
    matches!(text.splitn(6, ':').collect::<Vec<_>>()[..],
        ["arn", _, of, _, _, name] if of == service && name.starts_with(resource))
}

fn tag_fault(key: &str, value: &str) -> Option<&'static str> {
    if key.eq_ignore_ascii_case(Mark::KEY) {
        Some("is Longhaul's own mark")
    } else if is_reserved_tag(key) {
        Some("must not start with aws:")
    } else if key.chars().chain(value.chars()).any(char::is_control) {
        Some("must not hold line breaks or other control characters")
    } else if key.chars().count() > 128 {
        Some("has too long a key: the most is 128 characters")
    } else {
        (value.chars().count() > 256).then_some("has too many characters: the most is 256")
    }
}

pub(crate) fn is_reserved_tag(key: &str) -> bool {
    key.get(..4).is_some_and(|prefix| prefix.eq_ignore_ascii_case("aws:"))
}

fn is_valid_password(password: &str) -> bool {
    let has = |class: fn(&char) -> bool| password.chars().any(|letter| class(&letter));
    (8..=64).contains(&password.len())
        && [char::is_ascii_uppercase, char::is_ascii_lowercase, char::is_ascii_digit]
            .into_iter()
            .all(has)
        && !has(|letter| {
            !letter.is_ascii_graphic() || matches!(letter, '\'' | '"' | '\\' | '/' | '@')
        })
}

fn window_minutes(window: &str) -> Option<i32> {
    let (start, end) = window.split_once('-')?;
    Some((minute_of_week(end)? - minute_of_week(start)?).rem_euclid(MINUTES_IN_A_WEEK))
}

fn minute_of_week(time: &str) -> Option<i32> {
    const DAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
    let mut parts = time.split(':');
    let name = parts.next()?;
    let (day, _) = (0..).zip(DAYS).find(|(_, day)| day.eq_ignore_ascii_case(name))?;
    let mut below = |limit: i32| parts.next()?.parse().ok().filter(|number: &i32| *number < limit);
    Some((day * 24 + below(24)?) * 60 + below(60)?)
}
