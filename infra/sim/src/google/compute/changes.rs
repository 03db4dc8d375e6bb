//! The calls that change an existing instance.

use serde_json::{Value, json};

use super::disks::{Disks, key_sha256};
use super::error::{Error, require};
use super::instance::Numbers;
use super::{Place, features, instance, path_of};
use crate::google::wire::{at, put, query};
use crate::json::{items, text};
use crate::service::Request;

/// What an operation will do when it ends.
#[derive(Default)]
pub(super) struct Change {
    /// Values for JSON pointers. Null for the empty pointer deletes the instance.
    pub puts: Vec<(String, Value)>,
    /// A part of the instance, and the fingerprint that it must still have.
    pub condition: Option<(&'static str, String)>,
    pub status_meanwhile: Option<&'static str>,
    pub seconds: u64,
}

pub(super) struct Call<'a> {
    pub method: &'a str,
    pub request: &'a Request,
    pub body: Value,
    pub place: &'a Place,
    pub instance: &'a Value,
}

const STOPPED_ONLY: [&str; 7] = [
    "updateDisplayDevice",
    "setMachineType",
    "setMinCpuPlatform",
    "setScheduling",
    "setServiceAccount",
    "setMachineResources",
    "updateShieldedInstanceConfig",
];

impl Change {
    pub fn put(pointer: impl Into<String>, value: impl Into<Value>) -> Self {
        Self { puts: vec![(pointer.into(), value.into())], seconds: 4, ..Self::default() }
    }

    pub fn status(meanwhile: &'static str, then: &str, seconds: u64) -> Self {
        Self { status_meanwhile: Some(meanwhile), seconds, ..Self::put("/status", then) }
    }
}

impl Call<'_> {
    pub fn change(&self, disks: &Disks, numbers: &mut Numbers) -> Result<Change, Error> {
        let Self { method, body, place, instance, .. } = self;
        let is_stopped = instance["status"] == "TERMINATED";
        require(
            is_stopped || !STOPPED_ONLY.contains(method),
            "The instance must be stopped for this.",
        )?;
        match *method {
            "setLabels" => {
                instance::check_labels(&body["labels"])?;
                self.replace_if_unchanged("/labels", "labels", "labelFingerprint")
            }
            "setMetadata" => self.replace_if_unchanged("/metadata/items", "items", "fingerprint"),
            "setTags" => self.replace_if_unchanged("/tags/items", "items", "fingerprint"),
            "update" => self.update(),
            // The parameter's default is true.
            "setDeletionProtection" => Ok(Change::put(
                "/deletionProtection",
                self.parameter("deletionProtection") != "false",
            )),
            "setMachineType" => self.set_machine_type(),
            "updateDisplayDevice" => Ok(Change::put("/displayDevice", body.clone())),
            "addResourcePolicies" | "removeResourcePolicies" => self.change_policies(),
            "setMinCpuPlatform" => {
                let platform = body["minCpuPlatform"].as_str().filter(|name| *name != "Automatic");
                Ok(Change::put("/minCpuPlatform", platform))
            }
            "setScheduling" => {
                Ok(Change::put("/scheduling", instance::scheduling(body.clone(), instance)?))
            }
            "setServiceAccount" => {
                let account =
                    (!text(&body["email"]).is_empty()).then(|| instance::service_account(body));
                Ok(Change::put("/serviceAccounts", Vec::from_iter(account.transpose()?)))
            }
            "setMachineResources" => {
                let accelerators = instance::accelerators(body, instance, place)?;
                let after = json!({ "guestAccelerators": accelerators });
                instance::scheduling(instance["scheduling"].clone(), &after)?;
                Ok(Change::put("/guestAccelerators", accelerators))
            }
            "updateShieldedInstanceConfig" => {
                let fields = body.as_object().into_iter().flatten();
                let puts = fields
                    .map(|(name, flag)| (format!("/shieldedInstanceConfig/{name}"), flag.clone()));
                Ok(Change { puts: puts.collect(), seconds: 4, ..Change::default() })
            }
            "attachDisk" | "detachDisk" | "setDiskAutoDelete" => self.change_disks(disks),
            "addAccessConfig" | "deleteAccessConfig" | "updateAccessConfig" => {
                self.change_access(numbers)
            }
            "delete" => {
                require(
                    instance["deletionProtection"] != true,
                    "The instance is protected against deletion.",
                )?;
                Ok(Change {
                    status_meanwhile: Some("STOPPING"),
                    seconds: 50,
                    ..Change::put("", Value::Null)
                })
            }
            _ => self.change_power(),
        }
    }

    fn parameter(&self, name: &str) -> String {
        query(self.request, name).unwrap_or_default()
    }

    fn condition(
        &self,
        covered: &'static str,
        field: &str,
    ) -> Result<Option<(&'static str, String)>, Error> {
        let fingerprint = instance::fingerprint(self.instance, covered);
        if self.body[field] != fingerprint {
            return Err(Error::stale_fingerprint());
        }
        Ok(Some((covered, fingerprint)))
    }

    fn replace_if_unchanged(
        &self,
        covered: &'static str,
        field: &str,
        fingerprint: &str,
    ) -> Result<Change, Error> {
        let condition = self.condition(covered, fingerprint)?;
        Ok(Change { condition, ..Change::put(covered, self.body[field].clone()) })
    }

    /// GPUs that are part of a machine type come and go with it.
    fn set_machine_type(&self) -> Result<Change, Error> {
        let new = features::machine_type(&self.body["machineType"], self.place)?;
        let [brought, brings] = [text(&self.instance["machineType"]), &new]
            .map(|machine_type| features::bundled_gpus(machine_type, self.place));
        let mut change = Change::put("/machineType", new);
        if brought.is_some() || brings.is_some() {
            change.puts.push(("/guestAccelerators".to_owned(), brings.into()));
        }
        Ok(change)
    }

    fn change_policies(&self) -> Result<Change, Error> {
        let mut policies = items(&self.instance["resourcePolicies"]).to_vec();
        let adds = self.method == "addResourcePolicies";
        for policy in features::policies(&self.body, self.place)? {
            require(
                policies.contains(&policy) != adds,
                "That does not fit the instance's policies.",
            )?;
            policies.retain(|one| *one != policy);
            policies.extend(adds.then_some(policy));
        }
        Ok(Change::put("/resourcePolicies", policies))
    }

    /// The body is the whole instance, so whatever it leaves out is reset.
    fn update(&self) -> Result<Change, Error> {
        let condition = self.condition("", "fingerprint")?;
        let shown = instance::shown(self.instance);
        let is_stopped = shown["status"] == "TERMINATED";
        let when_stopped =
            ["advancedMachineFeatures", "networkPerformanceConfig", "reservationAffinity"];
        let (changeable, fixed) =
            when_stopped.split_at(if is_stopped { when_stopped.len() } else { 0 });
        for &field in ["machineType", "scheduling", "serviceAccounts", "shieldedInstanceConfig"]
            .iter()
            .chain(fixed)
        {
            require(
                without_flags_off(&self.body[field]) == without_flags_off(&shown[field]),
                "That update needs a restart, which was not allowed.",
            )?;
        }
        require(
            items(&self.body["disks"]).iter().all(|disk| disk["initializeParams"].is_null()),
            "A disk that exists takes no initializeParams.",
        )?;
        let pointers =
            ["/description", "/canIpForward", "/labels", "/metadata/items", "/tags/items"];
        let pointers = pointers.map(str::to_owned).into_iter();
        let pointers = pointers.chain(changeable.iter().map(|field| format!("/{field}")));
        let puts = pointers.map(|pointer| (pointer.clone(), at(&self.body, &pointer).clone()));
        Ok(Change { puts: puts.collect(), condition, seconds: 4, ..Change::default() })
    }

    fn change_disks(&self, disks: &Disks) -> Result<Change, Error> {
        let mut attached = items(&self.instance["disks"]).to_vec();
        if self.method == "attachDisk" {
            require(self.body["source"].is_string(), "Only an existing disk can be attached.")?;
            attached.push(disks.attachment(self.body.clone(), &attached, self.place, "")?);
            return Ok(Change::put("/disks", attached));
        }
        let index =
            attached.iter().position(|disk| disk["deviceName"] == self.parameter("deviceName"));
        let index =
            index.ok_or_else(|| Error::invalid("No attached disk has that device name."))?;
        if self.method == "setDiskAutoDelete" {
            return Ok(Change::put(
                format!("/disks/{index}/autoDelete"),
                self.parameter("autoDelete") == "true",
            ));
        }
        let detached = attached.remove(index);
        require(
            detached["boot"] != true && detached["type"] != "SCRATCH",
            "That disk cannot be detached.",
        )?;
        Ok(Change::put("/disks", attached))
    }

    fn change_access(&self, numbers: &mut Numbers) -> Result<Change, Error> {
        let interfaces = items(&self.instance["networkInterfaces"]);
        let index =
            interfaces.iter().position(|nic| nic["name"] == self.parameter("networkInterface"));
        let index = index.ok_or_else(|| Error::invalid("No network interface has that name."))?;
        let configs = match (self.method, items(&interfaces[index]["accessConfigs"])) {
            ("addAccessConfig", []) => {
                vec![instance::access_config(self.body.clone(), self.place, numbers)?]
            }
            ("deleteAccessConfig", [old]) if old["name"] == self.parameter("accessConfig") => {
                Vec::new()
            }
            ("updateAccessConfig", [old]) if old["name"] == self.body["name"] => {
                let mut config = old.clone();
                let published = self.body["setPublicPtr"] == true;
                let domain = self.body["publicPtrDomainName"].as_str().filter(|_| published);
                put(&mut config, "/setPublicPtr", published.into());
                put(&mut config, "/publicPtrDomainName", domain.into());
                vec![instance::with_absolute_name(config)]
            }
            _ => return Err(Error::invalid("That does not fit the interface's access config.")),
        };
        Ok(Change::put(format!("/networkInterfaces/{index}/accessConfigs"), configs))
    }

    fn change_power(&self) -> Result<Change, Error> {
        let disks = items(&self.instance["disks"]);
        match (self.method, text(&self.instance["status"])) {
            ("stop", "TERMINATED") | ("start" | "startWithEncryptionKey", "RUNNING") => {
                Ok(Change::default())
            }
            ("stop", _) => {
                let has_local_ssd = disks.iter().any(|disk| disk["type"] == "SCRATCH");
                require(
                    !has_local_ssd || !self.parameter("discardLocalSsd").is_empty(),
                    "The VM has a Local SSD attached but an undefined value for `discard-local-ssd`.",
                )?;
                Ok(Change::status("STOPPING", "TERMINATED", 40))
            }
            ("start" | "startWithEncryptionKey", "TERMINATED") => {
                for disk in disks {
                    let source = path_of(text(&disk["source"]));
                    let offer = items(&self.body["disks"])
                        .iter()
                        .find(|offer| path_of(text(&offer["source"])) == source);
                    let offered =
                        offer.map_or(Ok(None), |offer| key_sha256(&offer["diskEncryptionKey"]))?;
                    require(
                        offered.as_deref() == at(disk, "/diskEncryptionKey/sha256").as_str(),
                        "A disk is protected with a customer supplied encryption key, but it was not provided.",
                    )?;
                }
                Ok(Change::status("STAGING", "RUNNING", 20))
            }
            ("resume", "SUSPENDED") => Ok(Change::status("STAGING", "RUNNING", 20)),
            ("reset", "RUNNING") => Ok(Change { seconds: 5, ..Change::default() }),
            (method, status) => {
                Err(Error::invalid(format!("A {status} instance does not take {method}.")))
            }
        }
    }
}

/// Some clients leave out what is false.
fn without_flags_off(value: &Value) -> Value {
    let Some(fields) = value.as_object() else { return value.clone() };
    fields.clone().into_iter().filter(|(_, field)| *field != false).collect()
}
