//! The commands that act, through the real queue and functions. One night on call covers them all.

use longhaul_e2e::{Deployment, Result, STACK_NAME, command, eventually};
use longhaul_sim::{Fault, Mishap, Tampering};
use serde_json::Value;

use crate::support::{AGES, changes, deploy, existing, fact, longhaul_program};

const TEMPLATE: &str = include_str!("stacks/retained.yaml");

#[tokio::test]
#[ignore = "needs the tools that infra/test installs"]
async fn an_operator_reconciles_cancels_acts_and_releases() -> Result {
    let deployment = deploy(&[]).await?;
    let mut stack = deployment.stack("shop");
    assert_eq!(stack.create(TEMPLATE, &[]).await?, "CREATE_COMPLETE");
    changes(&deployment);

    nothing_is_sent_without_consent(&deployment).await?;
    drift_is_found_at_once_and_reconciled(&deployment).await?;
    a_cancelled_update_rolls_back(&deployment).await?;
    an_action_is_followed_to_its_result(&deployment).await?;
    assert_eq!(stack.delete().await?, "DELETE_COMPLETE");
    what_retain_left_is_released_and_longhaul_can_be_removed(&deployment).await
}

async fn nothing_is_sent_without_consent(deployment: &Deployment) -> Result {
    let said = longhaul(deployment, "release Warehouse", 2).await?;
    assert!(said.contains("This stops managing sales") && said.contains("--yes"), "{said}");
    assert_eq!(deployment.queue_depth("events").await?, 0);
    Ok(())
}

async fn drift_is_found_at_once_and_reconciled(deployment: &Deployment) -> Result {
    let retention = "AutomatedSnapshotRetentionPeriod";
    for (name, value) in [("NumberOfNodes", 4), (retention, 9)] {
        deployment.simulator.tamper("sales", &Tampering::Set(format!("/{name}"), value.into()));
    }
    longhaul(deployment, "drift --fail", 0).await?;
    let said = longhaul(deployment, "drift --now --fail --yes", 1).await?;
    assert!(said.contains("NumberOfNodes") && said.contains("1 of 1"), "{said}");
    let said = longhaul(deployment, "reconcile shop/Warehouse --yes", 0).await?;
    assert!(said.contains("Changed: NumberOfNodes"), "{said}");
    assert_eq!(changes(deployment), ["ResizeCluster"]);
    assert_eq!(fact(deployment, "sales", retention), 9, "no property names it");
    longhaul(deployment, "drift --fail", 0).await.map(drop)
}

async fn a_cancelled_update_rolls_back(deployment: &Deployment) -> Result {
    longhaul(deployment, "cancel sales --yes", 1).await?;
    deployment.simulator.inject(Fault::once(Mishap::Takes(AGES), "ResizeCluster"));
    let stack = deployment.stack("shop");
    let operator = async {
        eventually("the resize", async || Ok(changes(deployment).pop())).await?;
        let said = longhaul(deployment, "reconcile sales --yes", 1).await?;
        assert!(said.contains("waiting for its Update"), "{said}");
        let said = longhaul(deployment, "cancel Warehouse --yes", 0).await?;
        assert!(said.contains("Update of sales") && said.contains("answered FAILED"), "{said}");
        deployment.skip(AGES);
        Ok(())
    };
    let (status, ()) = tokio::try_join!(stack.update(TEMPLATE, &[("Nodes", "4")]), operator)?;
    assert_eq!(status, "UPDATE_ROLLBACK_COMPLETE");
    assert!(stack.reasons().await?.contains("cancelled by operator"));
    longhaul(deployment, "status --watch", 0).await?;
    Ok(())
}

async fn an_action_is_followed_to_its_result(deployment: &Deployment) -> Result {
    deployment.simulator.inject(Fault::once(Mishap::Reject, "PauseCluster"));
    longhaul(deployment, "act sales pause --yes", 1).await?;
    let said = longhaul(deployment, "act sales pause --yes --json", 0).await?;
    assert_eq!(fact(deployment, "sales", "ClusterStatus"), "paused");
    let receipt: Value =
        serde_json::Deserializer::from_str(&said).into_iter().next().ok_or("no JSON")??;
    assert!(
        receipt["asked_by"].as_str().is_some_and(|name| name.starts_with("operator ")),
        "{said}"
    );
    Ok(())
}

async fn what_retain_left_is_released_and_longhaul_can_be_removed(
    deployment: &Deployment,
) -> Result {
    let said = longhaul(deployment, "status Warehouse", 0).await?;
    assert!(said.contains("The stack of sales is gone"), "{said}");
    longhaul(deployment, "release sales --yes", 0).await?;
    assert_eq!(existing(deployment), ["sales"]);
    assert_eq!(deployment.simulator.holding("sales").ok_or("it is gone")?.mark, None);
    let said = longhaul(deployment, "status sales", 0).await?;
    assert!(said.contains("manages no resource") && said.contains("Release"), "{said}");
    assert_eq!(deployment.stack(STACK_NAME).delete().await?, "DELETE_COMPLETE");
    Ok(())
}

/// Its standard output and then its standard error, once it has exited with this status.
async fn longhaul(deployment: &Deployment, arguments: &str, status: i32) -> Result<String> {
    let mut longhaul = command(longhaul_program()?, &deployment.aws().endpoint);
    let output = longhaul.args(arguments.split(' ')).output().await?;
    let said = String::from_utf8([output.stdout, output.stderr].concat())?;
    assert_eq!(output.status.code(), Some(status), "longhaul {arguments}\n{said}");
    Ok(said)
}
