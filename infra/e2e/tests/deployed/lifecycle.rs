use longhaul_e2e::{Result, STACK_NAME};
use longhaul_sim::{Fault, Mishap};
use serde_json::json;

use crate::support::{changes, deploy, existing, fact};

const CONSUMER: &str = include_str!("stacks/consumer.yaml");

#[tokio::test]
#[ignore = "needs the tools that infra/test installs"]
async fn a_stack_creates_updates_rolls_back_replaces_and_deletes_a_cluster() -> Result {
    let deployment = deploy(&[]).await?;
    let mut stack = deployment.stack("shop");
    let state = |id| {
        let fact = |name| fact(&deployment, id, name);
        json!([
            fact("NumberOfNodes"),
            fact("Tags")["team"],
            fact("AutomatedSnapshotRetentionPeriod")
        ])
    };

    assert_eq!(stack.create(CONSUMER, &[]).await?, "CREATE_COMPLETE", "{}", stack.reasons().await?);
    assert_eq!(changes(&deployment), ["CreateCluster"]);
    assert_eq!(state("sales"), json!([2, "finance", 1]));
    let outputs = stack.outputs().await?;
    assert_eq!(outputs["Id"], "sales");
    assert!(outputs["Address"].starts_with("sales."), "{outputs:?}");

    let grown = [("Nodes", "4"), ("Team", "data"), ("Retention", "7")];
    assert_eq!(stack.update(CONSUMER, &grown).await?, "UPDATE_COMPLETE");
    assert_eq!(changes(&deployment), ["CreateTags", "ModifyCluster", "ResizeCluster"]);
    assert_eq!(state("sales"), json!([4, "data", 7]));
    assert_eq!(stack.outputs().await?, outputs);

    // The tag changes before the resize is refused, so the rollback has something to undo.
    deployment.simulator.inject(Fault::once(Mishap::Reject, "ResizeCluster"));
    let doomed = [("Nodes", "2"), ("Team", "growth"), ("Retention", "7")];
    assert_eq!(stack.update(CONSUMER, &doomed).await?, "UPDATE_ROLLBACK_COMPLETE");
    assert!(stack.reasons().await?.contains("Resize"), "{}", stack.reasons().await?);
    assert_eq!(changes(&deployment), ["CreateTags", "ResizeCluster", "CreateTags"]);
    assert_eq!(state("sales"), json!([4, "data", 7]));

    let renamed = [("Name", "revenue"), ("Nodes", "4"), ("Team", "data"), ("Retention", "7")];
    assert_eq!(stack.update(CONSUMER, &renamed).await?, "UPDATE_COMPLETE");
    assert_eq!(changes(&deployment), ["CreateCluster", "DeleteCluster"]);
    assert_eq!(existing(&deployment), ["revenue"]);
    assert!(stack.outputs().await?["Address"].starts_with("revenue."));

    assert_eq!(stack.delete().await?, "DELETE_COMPLETE");
    let left = deployment.simulator.holdings();
    assert_eq!(left.len(), 2);
    assert!(left.iter().all(|cluster| !cluster.exists && cluster.has_final_backup), "{left:?}");
    assert_eq!(deployment.queue_depth("dead-letters").await?, 0);

    assert_eq!(deployment.stack(STACK_NAME).delete().await?, "DELETE_COMPLETE");
    let tables = deployment.aws().call("dynamodb", "ListTables", json!({})).await?;
    assert_eq!(tables["TableNames"], json!([STACK_NAME]), "the table is retained");
    Ok(())
}

#[tokio::test]
#[ignore = "needs the tools that infra/test installs"]
async fn a_rollback_a_revert_and_a_move_each_do_what_they_mean() -> Result {
    let deployment = deploy(&[]).await?;
    let mut stack = deployment.stack("shop");
    let window = || fact(&deployment, "sales", "PreferredMaintenanceWindow");
    let with = |template: &str, line: &str| template.replace("AllowReplacement: true", line);
    let plain = with(CONSUMER, "");
    assert_eq!(stack.create(&plain, &[]).await?, "CREATE_COMPLETE", "{}", stack.reasons().await?);
    let (chosen_by_cloud, outputs) = (window(), stack.outputs().await?);

    // The window has no default, so only a rollback brings the cloud's choice back.
    let timed = with(CONSUMER, "PreferredMaintenanceWindow: tue:01:00-tue:01:30");
    assert_eq!(stack.update(&with_a_failure(&timed), &[]).await?, "UPDATE_ROLLBACK_COMPLETE");
    assert_eq!(changes(&deployment), ["CreateCluster", "ModifyCluster", "ModifyCluster"]);
    assert_eq!(window(), chosen_by_cloud);

    // The same two sets of properties from a person are a revert, which does all it asks or fails.
    assert_eq!(stack.update(&timed, &[("Team", "data")]).await?, "UPDATE_COMPLETE");
    deployment.simulator.inject(Fault::once(Mishap::Reject, "CreateTags"));
    assert_eq!(stack.update(&plain, &[("Team", "finance")]).await?, "UPDATE_ROLLBACK_COMPLETE");
    assert_eq!(stack.update(&plain, &[("Team", "finance")]).await?, "UPDATE_COMPLETE");
    assert_eq!(fact(&deployment, "sales", "Tags")["team"], "finance");
    assert_eq!(window(), "tue:01:00-tue:01:30");
    changes(&deployment);

    let renamed = CONSUMER.replace("Warehouse", "Depot");
    let unnamed = with(&renamed, "").replace("ClusterIdentifier: !Ref Name", "");
    assert_eq!(stack.update(&unnamed, &[]).await?, "UPDATE_ROLLBACK_COMPLETE");
    assert!(stack.reasons().await?.contains("set MovedFrom: Warehouse"));
    assert_eq!(changes(&deployment), [""; 0]);

    let mark = || deployment.simulator.holding("sales").and_then(|cluster| cluster.mark);
    let (moved, old_mark) = (with(&renamed, "MovedFrom: Warehouse"), mark());
    let doomed = with_a_failure(&moved).replace("DependsOn: Warehouse", "DependsOn: Depot");
    assert_eq!(stack.update(&doomed, &[]).await?, "UPDATE_ROLLBACK_COMPLETE");
    assert_eq!(
        (changes(&deployment), mark()),
        (vec!["CreateTags".to_owned(); 2], old_mark.clone())
    );
    assert_eq!(stack.update(&moved, &[]).await?, "UPDATE_COMPLETE", "{}", stack.reasons().await?);
    assert_eq!(
        (changes(&deployment), stack.outputs().await?),
        (vec!["CreateTags".into()], outputs)
    );
    assert_ne!(mark(), old_mark);

    assert_eq!(stack.delete().await?, "DELETE_COMPLETE");
    assert_eq!(existing(&deployment), [""; 0]);
    Ok(())
}

/// Adds a resource that fails once the cluster is done.
fn with_a_failure(template: &str) -> String {
    let failure = "  Failure:
    Type: Custom::AzureNetworkInterface
    DependsOn: Warehouse
    Properties: {ServiceToken: !ImportValue longhaul-ServiceToken}

Outputs:";
    template.replace("Outputs:", failure)
}
