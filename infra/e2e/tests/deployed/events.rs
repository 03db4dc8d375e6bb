use std::time::Duration;

use jiff::Timestamp;
use longhaul_e2e::{Deployment, Result, command, run};
use longhaul_sim::Tampering;
use serde_json::json;

use crate::outage::events_outlast_an_outage;
use crate::support::{
    AGES, Outcomes, changes, deploy, existing, fact, load, longhaul_program, read,
};

#[tokio::test]
#[ignore = "needs the tools that infra/test installs"]
async fn events_apply_pause_resume_and_delete_a_cluster_whose_drift_is_reported() -> Result {
    let deployment = deploy(&[("DriftIntervalMinutes", "1")]).await?;
    let mut outcomes = Outcomes::subscribe(&deployment).await?;
    let apply = |properties| json!({"Key": "reports", "Type": "Custom::RedshiftCluster", "Properties": properties});

    deployment.put_event("Longhaul Apply", &apply(json!({"NodeTipe": "ra3.xlplus"}))).await?;
    let refusal = outcomes.next("Longhaul Operation Failed").await?;
    assert!(refusal["Reason"].to_string().contains("NodeTipe"), "{refusal}");

    let properties = json!({
        "ClusterIdentifier": "reports",
        "NodeType": "ra3.xlplus",
        "NumberOfNodes": 2,
        "MasterUsername": "steward",
    });
    deployment.put_event("Longhaul Apply", &apply(properties)).await?;
    let applied = outcomes.success().await?;
    assert_eq!([&applied["Key"], &applied["PhysicalResourceId"]], ["reports"; 2]);
    assert!(applied["Outputs"]["Endpoint.Address"].is_string(), "{applied}");

    // Until its first backup, a pause would have to take a snapshot.
    deployment.skip(AGES);
    for (action, status) in [("Pause", "paused"), ("Resume", "available")] {
        let detail = json!({"Key": "reports", "Action": action});
        deployment.put_event("Longhaul Action", &detail).await?;
        assert_eq!(outcomes.success().await?["Request"], action);
        assert_eq!(fact(&deployment, "reports", "ClusterStatus"), status);
    }
    assert_eq!(changes(&deployment), ["CreateCluster", "PauseCluster", "ResumeCluster"]);

    let resize = |nodes: u32| Tampering::Set("/NumberOfNodes".into(), nodes.into());
    assert!(deployment.simulator.tamper("reports", &resize(8)));
    let drift = outcomes.next("Longhaul Drift Detected").await?;
    assert_eq!(drift["Differences"], json!([{"Field": "NumberOfNodes", "Wanted": 2, "Actual": 8}]));
    let status = longhaul(&deployment, &["status"]).await?;
    assert!(status.contains("reports") && status.contains("RedshiftCluster"), "{status}");
    let drifted = longhaul(&deployment, &["drift"]).await?;
    assert!(drifted.contains("reports") && drifted.contains("NumberOfNodes"), "{drifted}");
    let history = longhaul(&deployment, &["status", "reports"]).await?;
    assert!(["Apply", "Pause", "Resume"].iter().all(|word| history.contains(word)), "{history}");
    assert_eq!(changes(&deployment), [""; 0], "a drift check only reads");
    assert!(deployment.simulator.tamper("reports", &resize(2)));
    outcomes.next("Longhaul Drift Cleared").await?;

    schedule_a_pause(&deployment, "reports").await?;
    assert_eq!(outcomes.success().await?["Request"], "Pause");
    assert_eq!(fact(&deployment, "reports", "ClusterStatus"), "paused");

    deployment.put_event("Longhaul Delete", &json!({"Key": "reports"})).await?;
    assert_eq!(outcomes.success().await?["Request"], "Delete");
    assert_eq!(existing(&deployment), [""; 0]);
    assert!(deployment.simulator.holdings()[0].has_final_backup);
    Ok(())
}

#[tokio::test]
#[ignore = "needs the tools that infra/test installs"]
async fn the_working_hours_example_makes_and_deletes_a_cluster_and_an_outage_loses_no_event()
-> Result {
    let deployment = deploy(&[]).await?;
    let mut outcomes = Outcomes::subscribe(&deployment).await?;
    let example = load("examples/working-hours.yaml")?;
    for (schedule, clusters) in [("Open", 1), ("Close", 0)] {
        let target = &example["Resources"][schedule]["Properties"]["Target"];
        let input = target["Input"].get("Fn::Sub").unwrap_or(&target["Input"]).as_str();
        let detail = input.ok_or("no input")?.replace("${Project}", "example-project");
        let detail_type =
            target["EventBridgeParameters"]["DetailType"].as_str().ok_or("no type")?;
        deployment.put_event(detail_type, &serde_json::from_str(&detail)?).await?;
        outcomes.success().await?;
        assert_eq!(existing(&deployment).len(), clusters);
    }
    events_outlast_an_outage(&deployment, &mut outcomes).await
}

/// Deploys the example, with one pause that is due at once.
async fn schedule_a_pause(deployment: &Deployment, cluster: &str) -> Result {
    let bridge = include_str!("stacks/scheduler-bridge.yaml");
    assert_eq!(deployment.stack("bridge").create(bridge, &[]).await?, "CREATE_COMPLETE");
    let at = |time: Timestamp| time.strftime("at(%Y-%m-%dT%H:%M:%S)").to_string();
    let now = Timestamp::now();
    let (pause, resume) = (at(now), at(now + Duration::from_hours(24)));
    let parameters = [("Cluster", cluster), ("PauseAt", &pause), ("ResumeAt", &resume)];
    let example = read("infra/examples/nightly-pause.yaml")?;
    assert_eq!(deployment.stack("nights").create(&example, &parameters).await?, "CREATE_COMPLETE");
    Ok(())
}

async fn longhaul(deployment: &Deployment, arguments: &[&str]) -> Result<String> {
    run(command(longhaul_program()?, &deployment.aws().endpoint).args(arguments)).await
}
