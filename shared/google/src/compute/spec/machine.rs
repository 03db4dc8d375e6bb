use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    BandwidthTier, ConfidentialType, MonitoringUnit, OnHostMaintenance, Operator,
    ProvisioningModel, ReservationType, TerminationAction, TurboMode, UNSUPPORTED,
};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct ServiceAccount {
    /// The account's address. The default is the project's default Compute Engine account.
    #[schemars(extend("x-placeholder" = "NAME@example.iam.gserviceaccount.com"))]
    #[schemars(pattern("^default$|@"), extend("x-rule" = "be an email address"))]
    pub email: Option<String>,
    /// OAuth scopes, as URLs or short names such as `cloud-platform`.
    #[schemars(extend("x-placeholder" = "https://www.googleapis.com/auth/NAME"))]
    pub scopes: Vec<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = {
    "AvailabilityDomain": UNSUPPORTED, "LocalSsdRecoveryTimeout": UNSUPPORTED,
    "TerminationTime": UNSUPPORTED,
}))]
pub struct Scheduling {
    /// Start it again when Compute Engine has ended it.
    pub automatic_restart: Option<bool>,
    /// Whether host maintenance moves it or stops it.
    pub on_host_maintenance: Option<OnHostMaintenance>,
    /// Let Compute Engine end it at any time, for a lower price.
    pub preemptible: Option<bool>,
    /// Whether it is an ordinary or a Spot VM.
    pub provisioning_model: Option<ProvisioningModel>,
    /// What preemption or the end of MaxRunDuration does to it. The default is `STOP`.
    pub instance_termination_action: Option<TerminationAction>,
    /// How long it may run after each start.
    pub max_run_duration: Option<RunDuration>,
    /// What happens when the end of MaxRunDuration stops it.
    pub on_instance_stop_action: Option<StopAction>,
    /// The fewest CPUs that it takes on a sole-tenant node.
    #[schemars(range(min = 1))]
    pub min_node_cpus: Option<i32>,
    /// Rules that choose its sole-tenant node.
    pub node_affinities: Option<Vec<NodeAffinity>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct NodeAffinity {
    /// The node label to test.
    pub key: String,
    /// Whether the label must or must not have one of the values.
    pub operator: Operator,
    /// The values to test it against.
    pub values: Vec<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct GuestAccelerator {
    /// The model, such as `nvidia-tesla-t4`.
    pub r#type: String,
    /// How many to attach.
    #[schemars(range(min = 1))]
    pub count: i32,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct Shielding {
    /// Boot only signed software. The default is false.
    pub enable_secure_boot: Option<bool>,
    /// Give it a virtual TPM. The default is true.
    pub enable_vtpm: Option<bool>,
    /// Compare each boot with a baseline. The default is true.
    pub enable_integrity_monitoring: Option<bool>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct RunDuration {
    /// Whole seconds, from 30 to 120 days.
    #[schemars(range(min = 30, max = 10_368_000))]
    pub seconds: i64,
    /// A further fraction of a second.
    #[schemars(range(min = 0, max = 999_999_999))]
    pub nanos: Option<i32>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct StopAction {
    /// Erase the scratch disks. It must be true for an instance that has any.
    pub discard_local_ssd: Option<bool>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct Confidentiality {
    /// How the memory is encrypted.
    pub confidential_instance_type: Option<ConfidentialType>,
    /// The older way to ask for `SEV`.
    pub enable_confidential_compute: Option<bool>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct MachineFeatures {
    /// Let it run virtual machines of its own. The default is false.
    pub enable_nested_virtualization: Option<bool>,
    /// Let its firmware use the network. The default is false.
    pub enable_uefi_networking: Option<bool>,
    /// Which of the CPU's performance counters it can read.
    pub performance_monitoring_unit: Option<MonitoringUnit>,
    /// 1 turns simultaneous multithreading off.
    #[schemars(range(min = 1, max = 2))]
    pub threads_per_core: Option<i32>,
    /// Runs all cores at their highest speed.
    pub turbo_mode: Option<TurboMode>,
    /// How many physical cores it sees. The default is all.
    #[schemars(range(min = 1))]
    pub visible_core_count: Option<i32>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct NetworkPerformance {
    /// `TIER_1` needs a large machine type and a `GVNIC` interface.
    pub total_egress_bandwidth_tier: BandwidthTier,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct ReservationAffinity {
    /// Whether to use any reservation that fits, none, or those named.
    pub r#type: ReservationType,
    /// The reservations, for `SPECIFIC_RESERVATION`.
    pub specific_reservation: Option<SpecificReservation>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct SpecificReservation {
    /// The label that picks reservations, such as `compute.googleapis.com/reservation-name`.
    pub key: String,
    /// The values of that label.
    #[schemars(length(min = 1))]
    pub values: Vec<String>,
}
