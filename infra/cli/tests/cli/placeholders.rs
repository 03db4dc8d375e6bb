//! Values that only a deployment knows.

use longhaul_stack::{Inputs, Node, Template};
use serde_json::{Value, json};

use crate::{Folder, cluster, files_in, repository};

const NETWORK: &str = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/edge/providers/Microsoft.Network";

/// An interface's template, with these entries in its IP configuration.
fn interface(entries: &str) -> String {
    format!(
        "Resources:
  Door:
    Type: Custom::AzureNetworkInterface
    Properties:
      ServiceToken: token
      ResourceGroupName: edge
      Location: westeurope
      IpConfiguration:
        - {{Name: main, {entries}}}"
    )
}

fn import_each_value(value: &mut Value, name: &str) {
    match value {
        Value::Object(entries) => (entries.iter_mut())
            .for_each(|(key, value)| import_each_value(value, &format!("{name}-{key}"))),
        Value::Array(items) => (items.iter_mut().enumerate())
            .for_each(|(index, item)| import_each_value(item, &format!("{name}-{index}"))),
        _ => *value = json!({ "Fn::ImportValue": name }),
    }
}

#[test]
fn each_example_is_rehearsed_with_an_import_in_place_of_each_value() {
    let mut tried = 0;
    for file in files_in(&repository("infra/examples")) {
        let root = Node::parse(&std::fs::read_to_string(&file).unwrap()).unwrap();
        let (template, _) = Template::read(root, &Inputs::default());
        let mut resources = template.resources.values();
        let Some(resource) = resources.find(|one| one.resource_type.starts_with("Custom::")) else {
            continue;
        };
        let mut properties = resource.properties.to_json();
        import_each_value(&mut properties, "shared");
        properties.as_object_mut().unwrap().retain(|name, _| name != "ServiceTimeout");
        let subject = json!({ "Type": resource.resource_type, "Properties": properties });
        let template = json!({ "Resources": { "Subject": subject } }).to_string();
        Folder::new().with("t.json", template).run(&["rehearse", "t.json"]).exits(0);
        tried += 1;
    }
    assert!(tried >= 5);
}

#[test]
fn another_source_is_another_value_and_the_same_source_is_no_change() {
    let from = |export: &str| {
        interface(&format!("PrivateIpAddressAllocation: Dynamic, SubnetId: !ImportValue {export}"))
    };
    let folder = Folder::new().with("a.yaml", from("front")).with("b.yaml", from("back"));
    let writes = |second: &str| {
        let report = folder.run(&["rehearse", "--json", "a.yaml", second]).exits(0).json();
        report["steps"][1].to_string().contains("CreateOrUpdate")
    };
    assert_eq!([writes("a.yaml"), writes("b.yaml")], [false, true]);
}

#[test]
fn a_placeholder_excuses_only_the_rules_that_rest_on_it() {
    let validate = |entries: &str| {
        let subnet = format!("SubnetId: {NETWORK}/virtualNetworks/hub/subnets/front");
        let template = interface(&format!("{subnet}, {entries}"));
        Folder::new().with("t.yaml", template).run(&["validate", "t.yaml"])
    };
    validate("PrivateIpAddressAllocation: !ImportValue how, PrivateIpAddress: 10.0.0.4").exits(0);
    validate("PrivateIpAddressAllocation: Static, PrivateIpAddress: !ImportValue where").exits(0);
    validate("PrivateIpAddressAllocation: Dynamic, PrivateIpAddress: !ImportValue where")
        .exits(1)
        .complains("needs Static allocation");
    let groups = "ApplicationSecurityGroupIds: [!ImportValue web, database]";
    validate(&format!("PrivateIpAddressAllocation: Dynamic, {groups}"))
        .exits(1)
        .complains("must be a whole resource id");
}

#[test]
fn an_unknown_zone_is_taken_to_be_in_the_region_of_a_known_subnetwork() {
    let template = "Resources:
  Web:
    Type: Custom::ComputeInstance
    Properties:
      ServiceToken: token
      Zone: !ImportValue zone
      MachineType: e2-small
      BootDisk: {InitializeParams: {Image: debian-cloud/debian-12}}
      NetworkInterface: [{Subnetwork: projects/shop/regions/europe-west4/subnetworks/apps}]";
    Folder::new().with("t.yaml", template).run(&["rehearse", "t.yaml"]).exits(0);
}

#[test]
fn a_roles_name_is_no_arn_though_only_a_deployment_knows_it() {
    let validate = |role: &str| {
        let template =
            cluster(&[&format!("IamRoles: [{role}]")]) + "  Loader: {Type: 'AWS::IAM::Role'}";
        Folder::new().with("t.yaml", template).run(&["validate", "t.yaml"])
    };
    validate("!Ref Loader").exits(1).complains("IamRoles.0: must be a role's ARN");
    validate("!GetAtt Loader.Arn").exits(0);
    validate("!ImportValue loader").exits(0);
}

#[test]
fn a_dynamic_reference_is_refused_though_a_placeholder_is_part_of_it() {
    for value in [
        "!Sub ['key={{resolve:secretsmanager:${Id}}}', {Id: !ImportValue login}]",
        "!Join ['', ['key={{resolve:', 'ssm-secure:', !ImportValue login, '}}']]",
    ] {
        let tags = ["Tags:".to_owned(), format!("  note: {value}")];
        let folder = Folder::new().with("t.yaml", cluster(&[&tags[0], &tags[1]]));
        for command in ["validate", "plan", "rehearse"] {
            let words: &[&str] = match command {
                "plan" => &[command, "t.yaml", "t.yaml"],
                _ => &[command, "t.yaml"],
            };
            folder.run(words).exits(1).complains("Tags.note: must not hold a dynamic reference");
        }
    }
    let stored = cluster(&["Tags:", "  note: 'see {{resolve:ssm:/note}}'"]);
    Folder::new().with("t.yaml", stored).run(&["validate", "t.yaml"]).exits(0);
}
