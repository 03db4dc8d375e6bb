//! What a deployment's operator does and relies on.

use longhaul_e2e::{Deployment, REGION, Result, STACK_NAME, eventually};
use serde_json::{Value, json};

use crate::support::{AGES, build, changes, create_request, deploy, existing, fact, slow_creates};

#[tokio::test]
#[ignore = "needs the tools that infra/test installs"]
async fn an_operation_outlives_a_redeploy_and_its_resource_blocks_removal() -> Result {
    let deployment = deploy(&[]).await?;
    let request = create_in_flight(&deployment).await?;

    let before = deployment.ministack.function_processes()?;
    deployment.deploy(build().await?, &[("DriftIntervalMinutes", "60")]).await?;
    assert_eq!(deployment.variables("poll").await?["LONGHAUL_DRIFT_INTERVAL_MINUTES"], "60");
    let after = deployment.ministack.function_processes()?;
    assert!(
        !before.is_empty() && before.iter().all(|id| !after.contains(id)),
        "{before:?} {after:?}"
    );

    assert!(deployment.inbox.responses().is_empty());
    deployment.skip(AGES);
    assert_eq!(deployment.inbox.response_to(&request).await?["Status"], "SUCCESS");
    assert_eq!(changes(&deployment), ["CreateCluster"]);

    // Last, because ministack goes on to delete what the guard depends on. CloudFormation does not.
    let mut longhaul = deployment.stack(STACK_NAME);
    assert_eq!(longhaul.delete().await?, "DELETE_FAILED");
    let reasons = longhaul.reasons().await?;
    assert!(reasons.contains("sales (Warehouse in stack sales)"), "{reasons}");
    Ok(())
}

#[tokio::test]
#[ignore = "needs the tools that infra/test installs"]
async fn secrets_reach_the_cloud_and_nowhere_else_and_only_permitted_ones_are_read() -> Result {
    let deployment = deploy(&[]).await?;
    let aws = deployment.aws();
    for (name, password) in [("warehouse/admin", "Stored-secret-1"), ("payroll", "Other-secret-1")]
    {
        let secret =
            json!({"Name": name, "SecretString": json!({"password": password}).to_string()});
        aws.call("secretsmanager", "CreateSecret", secret).await?;
    }
    slow_creates(&deployment, 2);
    let requests = [
        ("literal", "Literal-secret-1"),
        ("stored", "{{resolve:secretsmanager:warehouse/admin:SecretString:password}}"),
        ("forbidden", "{{resolve:secretsmanager:payroll:SecretString:password}}"),
    ]
    .map(|(cluster, password)| {
        let mut request = create_request(&deployment, cluster);
        request["ResourceProperties"]["MasterUserPassword"] = password.into();
        request
    });
    for request in &requests {
        deployment.invoke("intake", request).await?;
    }
    let refusal = deployment.inbox.response_to(&requests[2]).await?;
    assert_eq!(refusal["Status"], "FAILED");
    assert!(refusal["Reason"].to_string().contains("SecretArns"), "{refusal}");
    eventually("both creates", async || Ok((existing(&deployment).len() == 2).then_some(())))
        .await?;
    let table = aws.call("dynamodb", "Scan", json!({"TableName": STACK_NAME})).await?.to_string();

    deployment.skip(AGES);
    for request in &requests[..2] {
        assert_eq!(deployment.inbox.response_to(request).await?["Status"], "SUCCESS");
    }
    assert_eq!(fact(&deployment, "literal", "MasterUserPassword"), "Literal-secret-1");
    assert_eq!(fact(&deployment, "stored", "MasterUserPassword"), "Stored-secret-1");

    for function in ["intake", "poll"] {
        let stray = json!({"Records": "Stray-secret-1", "id": {"Stray-secret-1": 1}});
        let error = deployment.invoke(function, &stray).await.unwrap_err().to_string();
        assert!(error.contains("the payload is") && !error.contains("-secret"), "{error}");
    }
    let log = deployment.log("").await?.join("\n");
    let responses = json!(deployment.inbox.responses()).to_string();
    for text in [table, log, responses] {
        assert!(text.contains("literal") && !text.contains("-secret"), "{text}");
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs the tools that infra/test installs"]
async fn a_notification_on_the_topic_makes_poll_look_at_once() -> Result {
    let deployment = deploy(&[]).await?;
    let request = create_in_flight(&deployment).await?;

    // With no queue read, nothing else can bring the verdict.
    deployment.switch_workers(false).await?;
    deployment.skip(AGES);
    let topic = format!("arn:aws:sns:{REGION}:000000000000:{STACK_NAME}-hints");
    // Repeated, because a hint loses to a poll that was already under way.
    eventually("a verdict", async || {
        for message in ["This is about no cluster.", r#"{"Resource": "sales"}"#] {
            let fields = [("TopicArn", topic.as_str()), ("Message", message)];
            deployment.aws().query("sns", "Publish", &fields).await?;
        }
        Ok(deployment.inbox.responses().pop())
    })
    .await?;
    assert_eq!(deployment.inbox.response_to(&request).await?["Status"], "SUCCESS");
    Ok(())
}

/// Returns the request once poll has looked at its cluster.
async fn create_in_flight(deployment: &Deployment) -> Result<Value> {
    slow_creates(deployment, 1);
    let request = create_request(deployment, "sales");
    deployment.invoke("intake", &request).await?;
    eventually("a poll", async || Ok(deployment.journal("looked").await?.get(1).cloned())).await?;
    Ok(request)
}
