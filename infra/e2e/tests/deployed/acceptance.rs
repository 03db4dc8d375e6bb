//! `longhaul acceptance`, with ministack and the simulator standing in for real accounts.

use std::process::{Output, Stdio};

use longhaul_e2e::{Deployment, Options, Result, command, eventually, run};
use longhaul_sim::{Fault, Mishap};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

use crate::support::{AGES, build, changes, deploy, existing, longhaul_program, slow_creates};

const REDSHIFT: &str = "redshift -p SubnetGroup=private";
const THE_OTHERS: &str = "dataproc gke instance azure -p Project=example-project \
    -p ProjectNumber=123456789012 -p Administrator=admin@example.com -p Version=1.33.4-gke.900 \
    -p Vpc=vpc-0123456789abcdef0 -p Subnets=subnet-0123456789abcdef0 \
    -p KeyArn=arn:aws:kms:us-east-1:111122223333:key/11111111-2222-3333-4444-555555555555 \
    -p SubscriptionId=22222222-2222-2222-2222-222222222222 -p ResourceGroup=edge";

#[tokio::test]
#[ignore = "needs the tools that infra/test installs"]
async fn every_kind_passes_and_leaves_nothing() -> Result {
    let deployment = Deployment::start(build().await?, Options::default()).await?;
    let child = start(&deployment, &format!("{REDSHIFT} {THE_OTHERS}"), "yes\n").await?;
    let (output, steps) = finish(child).await?;
    let (life, pause, delete) =
        (&["create", "update", "revert", "roll back"][..], "pause", "delete");
    let (plain, paused) = ([life, &[delete]].concat(), [life, &[pause, delete]].concat());
    // By the type's name: the interface, the instance, Dataproc, GKE and Redshift.
    let expected = [&plain[..], &paused, &paused, &plain, &paused, &["final snapshot"]].concat();
    assert_eq!(steps, expected);
    assert!(output.status.success());
    assert!(String::from_utf8(output.stdout)?.contains("the namespace ARN survived the resize"));

    let changes = changes(&deployment);
    let count = |call: &str| changes.iter().filter(|made| *made == call).count();
    for call in ["ResizeCluster", "compute.instances.setMachineType", "CreateTags", "DeleteTags"] {
        assert_eq!(count(call), 2, "{call}");
    }
    assert!(count("dataproc.clusters.patch") > 0 && count("PauseCluster") > 0);
    assert_eq!(deployment.simulator.holdings(), [], "not even a final snapshot");
    Ok(())
}

#[tokio::test]
#[ignore = "needs the tools that infra/test installs"]
async fn it_asks_first_and_cleans_up_after_a_failure_or_an_interrupt() -> Result {
    let deployment = deploy(&[]).await?;
    for answer in ["no\n", ""] {
        let output = start(&deployment, REDSHIFT, answer).await?.wait_with_output().await?;
        let said = String::from_utf8(output.stderr)?;
        assert!(said.contains("$4.35") && said.contains("nothing was made"), "{said}");
        assert_eq!(output.status.code(), Some(1));
    }
    assert!(deployment.simulator.take_calls().is_empty());

    deployment.simulator.inject(Fault::once(Mishap::Reject, "ResizeCluster"));
    let (output, steps) = finish(start(&deployment, REDSHIFT, "yes\n").await?).await?;
    assert_eq!([&steps[0], &steps[2], &steps[3]], ["create", "delete", "final snapshot"]);
    assert!(String::from_utf8(output.stderr)?.contains("told to refuse"));
    assert!(!steps[1].contains("told to refuse"), "the cloud's own words are not for sharing");
    assert!(steps[1].starts_with("update failed") && steps[1].contains("Resize"), "{steps:?}");
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(existing(&deployment), [""; 0]);

    for signal in ["INT", "TERM"] {
        slow_creates(&deployment, 1);
        let child = start(&deployment, &format!("{REDSHIFT} --yes"), "").await?;
        eventually("the cluster", async || Ok(existing(&deployment).pop())).await?;
        let id = child.id().ok_or("the run has ended")?;
        run(Command::new("sh").args(["-c", &format!("kill -{signal} {id}")])).await?;
        deployment.skip(AGES);
        let (output, steps) = finish(child).await?;
        assert_eq!(steps, ["create", "delete", "final snapshot"], "{signal}");
        assert_eq!(output.status.code(), Some(1));
        assert_eq!(existing(&deployment), [""; 0]);
    }
    Ok(())
}

async fn start(deployment: &Deployment, arguments: &str, answer: &str) -> Result<Child> {
    let mut longhaul = command(longhaul_program()?, &deployment.aws().endpoint);
    longhaul.env("AWS_ENDPOINT_URL_REDSHIFT", deployment.clouds_url());
    longhaul.args(["acceptance", "--json"]).args(arguments.split(' '));
    let mut child =
        longhaul.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    child.stdin.take().ok_or("no input")?.write_all(answer.as_bytes()).await?;
    Ok(child)
}

/// With each step's name, and its error if it has one.
async fn finish(child: Child) -> Result<(Output, Vec<String>)> {
    let output = child.wait_with_output().await?;
    let verdicts: Vec<Value> = serde_json::from_slice(&output.stdout)
        .map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())?;
    let describe = |verdict: &Value| {
        let error = verdict["error"].as_str().map(|error| format!(" failed: {error}"));
        format!("{}{}", verdict["step"].as_str().unwrap_or_default(), error.unwrap_or_default())
    };
    Ok((output, verdicts.iter().map(describe).collect()))
}
