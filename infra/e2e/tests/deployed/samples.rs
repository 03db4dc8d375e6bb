//! Every file in events/, on its real binary, with the variables of events/env.json.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use longhaul_e2e::{Deployment, Emulator, FUNCTIONS, Result, eventually, root};
use longhaul_engine::Worker;
use serde_json::{Value, json};

use crate::support::{AGES, Outcomes, build, changes, deploy, existing, fact, read, slow_creates};

struct Samples<'a> {
    deployment: &'a Deployment,
    emulators: BTreeMap<&'static str, Emulator>,
    unused: RefCell<BTreeSet<String>>,
}

#[tokio::test]
#[ignore = "needs the tools that infra/test installs"]
async fn every_sample_runs_under_the_runtime_interface_emulator() -> Result {
    let deployment = deploy(&[]).await?;
    let samples = Samples::start(&deployment).await?;

    deployment.switch_workers(false).await?;
    a_cluster_is_managed_by_local_invocations_alone(&samples).await?;
    bad_input_is_refused(&samples).await?;
    deployment.switch_workers(true).await?;

    let kinds = ["dataproc", "gke-aws", "compute-instance", "azure-interface"];
    let mut requests = Vec::new();
    for kind in kinds {
        requests.push(samples.request(&format!("intake/{kind}-create.json")).await?);
    }
    for request in requests {
        let response = deployment.inbox.response_to(&request).await?;
        assert_eq!(response["Status"], "SUCCESS", "{response}");
    }
    assert_eq!(existing(&deployment).len(), kinds.len());

    let mut outcomes = Outcomes::subscribe(&deployment).await?;
    for (file, request) in [("apply", "Apply"), ("action", "Pause"), ("delete", "Delete")] {
        assert_eq!(samples.run(&format!("intake/event-{file}.json")).await?, Value::Null);
        while outcomes.success().await?["Request"] != request {}
    }
    assert_eq!(existing(&deployment).len(), kinds.len());

    only_the_queue_brings_events(&samples, &mut outcomes).await?;

    assert!(samples.run("sweep/schedule.json").await?["due"].is_u64());
    let removal = samples.request("sweep/removal-guard.json").await?;
    assert_eq!(deployment.inbox.response_to(&removal).await?["Status"], "FAILED");
    assert_eq!(*samples.unused.borrow(), BTreeSet::new());
    Ok(())
}

async fn a_cluster_is_managed_by_local_invocations_alone(samples: &Samples<'_>) -> Result {
    let deployment = samples.deployment;
    let no_failures = json!({"batchItemFailures": []});
    slow_creates(deployment, 1);
    let create = samples.request("intake/redshift-create.json").await?;
    assert_eq!(samples.run("create/message.json").await?, no_failures);
    assert_eq!(changes(deployment), ["CreateCluster"]);
    assert_eq!(samples.run("poll/message.json").await?, no_failures);
    assert!(!deployment.simulator.take_calls().is_empty(), "poll looked");

    // No queue is read here, so only the hint can bring the verdict.
    deployment.skip(AGES);
    assert_eq!(samples.run("poll/redshift-notification.json").await?, no_failures);
    assert_eq!(deployment.inbox.responses().len(), 1);
    assert_eq!(deployment.inbox.response_to(&create).await?["Status"], "SUCCESS");

    for (verb, nodes) in [("update", json!(4)), ("delete", Value::Null)] {
        let request = samples.request(&format!("intake/redshift-{verb}.json")).await?;
        assert_eq!(samples.run(&format!("{verb}/message.json")).await?, no_failures);
        assert_eq!(samples.relay_until_answered(&request).await?["Status"], "SUCCESS");
        assert_eq!(fact(deployment, "sales", "NumberOfNodes"), nodes);
    }
    Ok(())
}

async fn bad_input_is_refused(samples: &Samples<'_>) -> Result {
    let mut batch = samples.load("poll/message.json")?;
    let mut damaged = batch["Records"][0].clone();
    (damaged["messageId"], damaged["body"]) = ("damaged".into(), "{".into());
    batch["Records"] = json!([batch["Records"][0], damaged]);
    let result = samples.emulators["poll"].invoke(&batch.to_string()).await?;
    assert_eq!(result, json!({"batchItemFailures": [{"itemIdentifier": "damaged"}]}));

    let mut request = samples.load("intake/redshift-create.json")?;
    (request["RequestId"], request["LogicalResourceId"]) = ("deep".into(), "Deep".into());
    request["ResourceProperties"]["Tags"] = "NESTED".into();
    let nested = format!("{}{}", "[".repeat(1000), "]".repeat(1000));
    samples.emulators["intake"].invoke(&request.to_string().replace("\"NESTED\"", &nested)).await?;
    let response = samples.deployment.inbox.response_to(&request).await?;
    assert!(response["Reason"].to_string().contains("recursion limit"), "{response}");
    Ok(())
}

/// As on AWS, where AllowLoopbackResponses is off. The emulator makes the invoked ARN from the name.
async fn only_the_queue_brings_events(
    samples: &Samples<'_>,
    outcomes: &mut Outcomes<'_>,
) -> Result {
    let start = async |name: &str| {
        let mut variables = samples.variables()?;
        variables.insert("LONGHAUL_ALLOW_LOOPBACK".into(), "false".into());
        variables.insert("AWS_LAMBDA_FUNCTION_NAME".into(), name.into());
        Emulator::start(&build().await?.binary("intake"), &Vec::from_iter(variables)).await
    };
    let mut event = samples.load("intake/event-delete.json")?;
    event["detail"]["Key"] = "queued".into();
    let mut batch = samples.load("poll/message.json")?;
    let from_elsewhere = batch.to_string();
    let mut message = batch["Records"][0].take();
    message["eventSourceARN"] = samples.variables()?["LONGHAUL_EVENT_QUEUE_ARN"].as_str().into();
    let mut damaged = message.clone();
    (damaged["messageId"], damaged["body"]) = ("damaged".into(), "{".into());
    message["body"] = event.to_string().into();
    batch["Records"] = json!([message, damaged]);

    let plain = start("longhaul-intake").await?;
    for payload in [&event, &batch] {
        let result = plain.invoke(&payload.to_string()).await?;
        assert!(result["errorMessage"].to_string().contains("EventSenders"), "{result}");
    }
    let aliased = start("longhaul-intake:events").await?;
    let result = aliased.invoke(&from_elsewhere).await?;
    assert!(result["errorMessage"].to_string().contains("events queue"), "{result}");
    let result = aliased.invoke(&batch.to_string()).await?;
    assert_eq!(result, json!({"batchItemFailures": [{"itemIdentifier": "damaged"}]}));
    while outcomes.success().await?["Key"] != "queued" {}
    Ok(())
}

impl<'a> Samples<'a> {
    async fn start(deployment: &'a Deployment) -> Result<Self> {
        let mut samples =
            Self { deployment, emulators: BTreeMap::new(), unused: RefCell::default() };
        let variables = Vec::from_iter(samples.variables()?);
        for function in FUNCTIONS {
            let emulator = Emulator::start(&build().await?.binary(function), &variables).await?;
            samples.emulators.insert(function, emulator);
        }
        for folder in fs::read_dir(root().join("events"))? {
            let folder = folder?;
            let name = folder.file_name().display().to_string();
            if name == "env.json" {
                continue;
            }
            for file in fs::read_dir(folder.path())? {
                samples.unused.get_mut().insert(format!("{name}/{}", file?.file_name().display()));
            }
        }
        Ok(samples)
    }

    fn variables(&self) -> Result<BTreeMap<String, String>> {
        Ok(serde_json::from_value(self.load("env.json")?["Parameters"].take())?)
    }

    /// With this test's ports in place of the documented ones.
    fn load(&self, file: &str) -> Result<Value> {
        let text = read(&format!("events/{file}"))?
            .replace("http://host.docker.internal:4566", &self.deployment.aws().endpoint)
            .replace("http://host.docker.internal:4567", &self.deployment.clouds_url())
            .replace("http://127.0.0.1:4568", &self.deployment.inbox.url);
        Ok(serde_json::from_str(&text)?)
    }

    /// On the function that its folder names.
    async fn run(&self, file: &str) -> Result<Value> {
        self.unused.borrow_mut().remove(file);
        let (function, _) = file.split_once('/').ok_or("not in a function's folder")?;
        self.emulators[function].invoke(&self.load(file)?.to_string()).await
    }

    async fn request(&self, file: &str) -> Result<Value> {
        assert_eq!(self.run(file).await?, Value::Null, "{file}");
        self.load(file)
    }

    /// Does what the event source mappings would, with the samples as envelopes.
    async fn relay_until_answered(&self, request: &Value) -> Result<Value> {
        eventually("a response", async || {
            for worker in Worker::ALL.map(Worker::as_str) {
                let mut batch = self.load(&format!("{worker}/message.json"))?;
                for body in self.deployment.take_messages(worker).await? {
                    batch["Records"][0]["body"] = body.into();
                    self.emulators[worker].invoke(&batch.to_string()).await?;
                }
            }
            let mut responses = self.deployment.inbox.responses().into_iter();
            Ok(responses.find(|response| response["RequestId"] == request["RequestId"]))
        })
        .await
    }
}
