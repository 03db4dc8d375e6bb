//! The values that the API refuses.

use serde_json::Value;

use super::sizes::has_managed_storage;
use super::wire::{ApiError, Parameters};
use crate::json::{entries, items};

const MOST_TAGS: usize = 50;
const MINUTES_IN_A_WEEK: i64 = 7 * 24 * 60;

pub(super) fn require(holds: bool, message: &str) -> Result<(), ApiError> {
    if holds { Ok(()) } else { Err(ApiError::invalid_value(message)) }
}

pub(super) fn forbid(clashes: bool, message: &str) -> Result<(), ApiError> {
    if clashes { Err(ApiError::invalid_combination(message)) } else { Ok(()) }
}

/// The parameter `name`, as the identifier of a cluster or snapshot.
pub(super) fn identifier(
    parameters: &Parameters,
    name: &str,
    longest: usize,
) -> Result<String, ApiError> {
    let id = parameters.required(name)?.to_ascii_lowercase();
    let words_are_plain = id
        .split('-')
        .all(|word| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric()));
    let valid = words_are_plain && id.len() <= longest && id.starts_with(char::is_alphabetic);
    require(valid, &format!("The parameter {name} is not a valid identifier.")).map(|()| id)
}

/// Checks what was sent, against the facts as they would be afterwards.
pub(super) fn check_settings(sent: &Parameters, facts: &Value) -> Result<(), ApiError> {
    check_password(sent, facts)?;
    check_network(sent, facts)?;
    check_tags(&facts["Tags"])?;
    check_roles(items(&sent.0["IamRoles"]))?;
    check_default_role(facts)?;
    let fewest_days = i64::from(has_managed_storage(facts));
    require(
        within(&facts["AutomatedSnapshotRetentionPeriod"], fewest_days, 35),
        "The automated snapshot retention period is out of range for this node type.",
    )?;
    check_manual_retention(&facts["ManualSnapshotRetentionPeriod"])?;
    require(facts["ClusterVersion"] == "1.0", "Cannot find this version of Amazon Redshift.")?;
    forbid(sent.has("KmsKeyId") && facts["Encrypted"] == false, "A KMS key needs encryption.")?;
    let window = sent.text("PreferredMaintenanceWindow");
    require(
        window.is_none_or(|window| window_minutes(window).is_some_and(|minutes| minutes >= 30)),
        "The maintenance window must be ddd:hh24:mi-ddd:hh24:mi and at least 30 minutes.",
    )?;
    match sent.text("MaintenanceTrackName").map(str::to_lowercase).as_deref() {
        None | Some("current" | "trailing") => Ok(()),
        Some(track) if track.starts_with("preview") => Ok(()),
        Some(_) => Err(ApiError::new("InvalidClusterTrack", "The track name is not valid.")),
    }
}

pub(super) fn check_tags(tags: &Value) -> Result<(), ApiError> {
    let is_invalid = |(key, value): (&String, &Value)| {
        let value_length = value.as_str().map_or(0, |text| text.chars().count());
        key.starts_with("aws:") || !(1..=128).contains(&key.chars().count()) || value_length > 256
    };
    if entries(tags).count() > MOST_TAGS {
        return Err(ApiError::new("TagLimitExceededFault", "A resource can have at most 50 tags."));
    }
    if entries(tags).any(is_invalid) {
        return Err(ApiError::new("InvalidTagFault", "A tag is not valid."));
    }
    Ok(())
}

pub(super) fn check_roles<'a>(named: impl IntoIterator<Item = &'a Value>) -> Result<(), ApiError> {
    named.into_iter().filter_map(Value::as_str).try_for_each(|role| {
        require(role.starts_with("arn:") && role.contains(":role/"), "A role's ARN is not valid.")?;
        require(!role.contains("/aws-service-role/"), "A service-linked role can't be named.")
    })
}

pub(super) fn check_default_role(facts: &Value) -> Result<(), ApiError> {
    let role = &facts["DefaultIamRoleArn"];
    require(
        role.is_null() || items(&facts["IamRoles"]).contains(role),
        "The default IAM role must be associated with the cluster.",
    )
}

pub(super) fn check_manual_retention(days: &Value) -> Result<(), ApiError> {
    check_retention(days.is_null() || *days == -1 || within(days, 1, 3653))
}

pub(super) fn check_retention(valid: bool) -> Result<(), ApiError> {
    let error =
        ApiError::new("InvalidRetentionPeriodFault", "The retention period is out of range.");
    if valid { Ok(()) } else { Err(error) }
}

pub(super) fn within(number: &Value, lowest: i64, highest: i64) -> bool {
    number.as_i64().is_some_and(|number| (lowest..=highest).contains(&number))
}

fn check_password(sent: &Parameters, facts: &Value) -> Result<(), ApiError> {
    let managed = facts["ManageMasterPassword"] == true;
    forbid(
        sent.has("MasterPasswordSecretKmsKeyId") && !sent.is_true("ManageMasterPassword"),
        "MasterPasswordSecretKmsKeyId needs ManageMasterPassword.",
    )?;
    let Some(password) = sent.text("MasterUserPassword") else { return Ok(()) };
    forbid(managed, "You can't use MasterUserPassword when Amazon Redshift manages the password.")?;
    let classes = [u8::is_ascii_uppercase, u8::is_ascii_lowercase, u8::is_ascii_digit];
    let valid = (8..=64).contains(&password.len())
        && classes.iter().all(|class| password.as_bytes().iter().any(class))
        && password.bytes().all(|byte| byte.is_ascii_graphic() && !b"'\"\\/@".contains(&byte));
    require(valid, "The parameter MasterUserPassword is not a valid password.")
}

fn check_network(sent: &Parameters, facts: &Value) -> Result<(), ApiError> {
    let (port, managed_storage) = (&facts["Port"], has_managed_storage(facts));
    let port_fits = if managed_storage {
        within(port, 5431, 5455) || within(port, 8191, 8215)
    } else {
        within(port, 1150, 65535)
    };
    require(port_fits || !sent.has("Port"), "The port is out of range for this node type.")?;
    let (relocates, multi_az) =
        (facts["AvailabilityZoneRelocation"] == true, facts["MultiAZ"] == true);
    forbid(
        (relocates || multi_az) && !managed_storage,
        "Relocation and Multi-AZ need RA3 or RG nodes.",
    )?;
    forbid(multi_az && facts["NumberOfNodes"] == 1, "Multi-AZ needs at least two nodes.")?;
    forbid(relocates && multi_az, "A Multi-AZ cluster can't have relocation turned on.")?;
    forbid(
        sent.has("ElasticIp") && (facts["PubliclyAccessible"] != true || relocates),
        "An elastic IP needs a publicly accessible cluster with relocation turned off.",
    )
}

fn window_minutes(window: &str) -> Option<i64> {
    let minute_of_week = |time: &str| {
        let (day, clock) = time.split_once(':')?;
        let days = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
        let (_, day) = days.iter().zip(0..).find(|(name, _)| name.eq_ignore_ascii_case(day))?;
        let clock: jiff::civil::Time = clock.parse().ok()?;
        Some((day * 24 + i64::from(clock.hour())) * 60 + i64::from(clock.minute()))
    };
    let (start, end) = window.split_once('-')?;
    Some((minute_of_week(end)? - minute_of_week(start)?).rem_euclid(MINUTES_IN_A_WEEK))
}
