//! The other tests prove something only if the simulator refuses what Redshift does.

use aws_sdk_redshift::error::ProvideErrorMetadata;

use crate::support::running_with_console;

#[tokio::test]
async fn the_simulator_refuses_forbidden_combinations_and_changes_while_busy() {
    const COMBINATION: Option<&str> = Some("InvalidParameterCombination");
    let (fixture, console) = running_with_console().await;
    let modify = || console.modify_cluster().cluster_identifier(&fixture.id);
    for (request, code) in [
        (modify(), COMBINATION),
        (modify().port(5439), COMBINATION),
        (modify().number_of_nodes(4), COMBINATION),
        (modify().node_type("ra3.4xlarge"), COMBINATION),
        (modify().node_type("ra3.xlplus").number_of_nodes(4).port(5440), COMBINATION),
        (modify().publicly_accessible(true).enhanced_vpc_routing(true), COMBINATION),
        (modify().master_user_password("While-Managed-1"), COMBINATION),
        (modify().automated_snapshot_retention_period(0), Some("InvalidParameterValue")),
        (modify().publicly_accessible(true), None),
        (modify().port(5440), Some("InvalidClusterState")),
    ] {
        let asked = format!("{:?}", request.as_input());
        assert_eq!(
            request.send().await.err().as_ref().and_then(|error| error.code()),
            code,
            "{asked}"
        );
    }
}

#[tokio::test]
async fn the_simulator_takes_an_empty_database_name_for_the_default() {
    let (_fixture, console) = running_with_console().await;
    let request = (console.create_cluster().cluster_identifier("plain").db_name(""))
        .node_type("ra3.xlplus")
        .master_username("steward")
        .manage_master_password(true);
    assert_eq!(request.send().await.unwrap().cluster.unwrap().db_name(), Some("dev"));
}
