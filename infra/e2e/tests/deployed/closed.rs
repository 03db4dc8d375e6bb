//! What a deployment refuses until its parameters open it.

use longhaul_e2e::{Deployment, Options, Result};
use longhaul_embedded::merged;
use longhaul_sim::Tampering;
use serde_json::{Value, json};

use crate::support::{Outcomes, build, changes, create_request, fact};

const FAILED: &str = "Longhaul Operation Failed";
const SENDER: (&str, &str) = ("EventSenders", "arn:aws:iam::000000000000:role/reports");

#[tokio::test]
#[ignore = "needs the tools that infra/test installs"]
async fn nobody_reaches_anothers_cluster_until_a_parameter_allows_it() -> Result {
    let deployment = Deployment::start(build().await?, Options::default()).await?;
    let deploy_cluster = async |name: &str, properties: &Value| {
        let stack = deployment.stack(name);
        let status = stack.create(&template(properties), &[]).await?;
        Result::Ok(format!("{status} {}", stack.reasons().await?))
    };
    let protected = cluster("payroll", json!({"DeletionProtection": true}));
    let unrelated = cluster("legacy", json!({}));
    let made =
        tokio::try_join!(deploy_cluster("hr", &protected), deploy_cluster("old", &unrelated))?;
    assert!([&made.0, &made.1].iter().all(|one| one.starts_with("CREATE_COMPLETE")), "{made:?}");
    assert!(deployment.simulator.tamper("legacy", &Tampering::SetMark(None)));
    deployment.simulator.take_calls();

    let restore = |snapshot: &str| {
        cluster(
            "copy",
            json!({"SnapshotIdentifier": snapshot, "SnapshotClusterIdentifier": "payroll"}),
        )
    };
    let adopt = cluster("legacy", json!({"Adopt": true}));
    for (name, properties, parameter) in
        [("restoring", &restore("any"), "SnapshotArns"), ("adopting", &adopt, "AdoptableIds")]
    {
        let ending = deploy_cluster(name, properties).await?;
        assert!(ending.starts_with("ROLLBACK_COMPLETE") && ending.contains(parameter), "{ending}");
    }

    let mut unsent = create_request(&deployment, "payroll");
    unsent["StackId"] = deployment.stack("hr").id().await?.into();
    (unsent["RequestType"], unsent["PhysicalResourceId"]) = ("Update".into(), "payroll".into());
    unsent["ResourceProperties"] = cluster("payroll", json!({"ServiceTimeout": "8"}));
    unsent["OldResourceProperties"] = protected;
    deployment.invoke("intake", &unsent).await?;
    let response = deployment.inbox.response_to(&unsent).await?;
    assert!(response["Reason"].to_string().contains("did not confirm"), "{response}");

    let mut outcomes = Outcomes::subscribe(&deployment).await?;
    let snapshot = json!({"PhysicalResourceId": "payroll", "Action": "Snapshot"});
    let apply = |key: &str, properties: &Value| json!({"Key": key, "Type": "Custom::RedshiftCluster", "Properties": properties});
    for (detail_type, detail) in [
        ("Longhaul Action", &snapshot),
        ("Longhaul Apply", &apply("copy", &restore("any"))),
        ("Longhaul Apply", &apply("legacy", &adopt)),
    ] {
        deployment.put_event(detail_type, detail).await?;
        let mut refusal = outcomes.next(FAILED).await?;
        while refusal.get("StackId").is_some() {
            refusal = outcomes.next(FAILED).await?;
        }
        assert_eq!(refusal["Code"], "NotAllowed");
        assert!(refusal["Reason"].to_string().contains("EventSenders"), "{refusal}");
    }
    assert_eq!(deployment.simulator.take_calls().len(), 0);

    let snapshots = ("SnapshotArns", "arn:aws:redshift:us-east-1:000000000000:snapshot:payroll/*");
    deployment.deploy(build().await?, &[SENDER, snapshots, ("AdoptableIds", "leg*")]).await?;
    deployment.put_event("Longhaul Action", &snapshot).await?;
    assert_eq!(outcomes.success().await?["Request"], "Snapshot");
    let taken = deployment.simulator.take_calls().into_iter().find(|call| call.changing);
    let body = taken.ok_or("no snapshot was taken")?.body;
    let name = body.split('&').find_map(|field| field.strip_prefix("SnapshotIdentifier="));
    deployment
        .put_event("Longhaul Apply", &apply("copy", &restore(name.ok_or("no name")?)))
        .await?;
    assert_eq!(outcomes.success().await?["PhysicalResourceId"], "copy");
    assert!(deploy_cluster("heir", &adopt).await?.starts_with("CREATE_COMPLETE"));
    let changes = changes(&deployment);
    assert_eq!(changes[..2], ["RestoreFromClusterSnapshot", "CreateTags"]);
    assert!(fact(&deployment, "legacy", "Tags")["longhaul-owner"].is_string());

    let unprotected = template(&cluster("payroll", json!({})));
    assert_eq!(deployment.stack("hr").update(&unprotected, &[]).await?, "UPDATE_COMPLETE");
    Ok(())
}

fn cluster(id: &str, more: Value) -> Value {
    let plain = json!({"ClusterIdentifier": id, "NodeType": "ra3.xlplus", "NumberOfNodes": 2, "MasterUsername": "steward"});
    merged(&plain, &more)
}

fn template(properties: &Value) -> String {
    let token = json!({"ServiceToken": {"Fn::ImportValue": "longhaul-ServiceToken"}});
    let resource =
        json!({"Type": "Custom::RedshiftCluster", "Properties": merged(properties, &token)});
    json!({"Resources": {"Warehouse": resource}}).to_string()
}
