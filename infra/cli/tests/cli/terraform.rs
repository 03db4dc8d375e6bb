//! `migrate` and `import`.

use std::fs::{self, File};

use longhaul_sim::{Fault, Mishap, Pace, Server, Simulator, Tampering};
use longhaul_stack::Node;
use serde_json::{Value, json};

use crate::{Folder, Run};

const KEY: &str = "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=";
const ZONE: &str = "projects/shop/zones/asia-east1-b";

fn attributes(name: &str, more: Value) -> Value {
    let usual = json!({
        "id": format!("{ZONE}/instances/{name}"), "name": name, "project": "shop",
        "self_link": format!("https://www.googleapis.com/compute/v1/{ZONE}/instances/{name}"),
        "zone": "asia-east1-b", "machine_type": "e2-small", "label_fingerprint": "abc=",
        "can_ip_forward": false, "hostname": "", "resource_policies": [], "timeouts": null,
        "boot_disk": [{ "source": name, "initialize_params": [{ "image": "debian-12", "size": 0 }] }],
        "network_interface": [{ "name": "nic0", "network": "default", "queue_count": 0 }],
    });
    longhaul_embedded::merged(&usual, &more)
}

fn resource(name: &str, instances: Value) -> Value {
    json!({ "mode": "managed", "type": "google_compute_instance", "name": name, "instances": instances })
}

fn instance(name: &str, more: Value) -> Value {
    resource(name, json!([{ "schema_version": 6, "attributes": attributes(name, more) }]))
}

fn state(resources: &[Value]) -> Folder {
    Folder::new()
        .with("state", json!({ "version": 4, "serial": 1, "resources": resources }).to_string())
}

fn import(resources: &[Value]) -> Run {
    state(resources).run(&["import", "state"])
}

/// Checks that the YAML validates, and that it says what the JSON does.
fn template(resources: &[Value]) -> Value {
    let folder = state(resources);
    let yaml = folder.run(&["import", "state"]).exits(0).out;
    let template = folder.run(&["import", "state", "--json"]).exits(0).json()["template"].take();
    let read = |text: &str| Node::parse(text).unwrap().to_json();
    assert_eq!(read(&yaml), read(&template.to_string()), "{yaml}");
    folder.with("template.yaml", yaml).run(&["validate", "template.yaml"]).exits(0);
    template
}

/// A simulator that holds the instance `till`, which has a data disk and no owner.
fn cloud_with_an_instance() -> (tokio::runtime::Runtime, Simulator, Server) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let simulator = Simulator::new(jiff::Timestamp::now, Pace { scale: 0.0, spread: 0.0 });
    let server = runtime.block_on(Server::start(simulator.clone())).unwrap();
    let properties = json!({
        "ServiceToken": "token", "OnDelete": "Retain", "Name": "till", "Project": "shop",
        "Zone": "asia-east1-b", "MachineType": "e2-small", "AttachedDisk": [{ "Source": "orders" }],
        "BootDisk": { "InitializeParams": { "Image": "debian-12" } },
        "NetworkInterface": [{ "Network": "default", "AccessConfig": {} }],
    });
    let template = json!({ "Resources": { "Till": { "Type": "Custom::ComputeInstance", "Properties": properties } } });
    let folder = Folder::new().with("template.json", template.to_string());
    folder.run(&["rehearse", "template.json", "--cloud-url", &server.url()]).exits(0);
    simulator.take_calls();
    (runtime, simulator, server)
}

fn changes(simulator: &Simulator) -> Vec<String> {
    simulator
        .take_calls()
        .into_iter()
        .filter(|call| call.changing)
        .map(|call| call.operation)
        .collect()
}

#[test]
fn an_old_state_is_migrated_through_the_api_and_imported_and_adopted() {
    let (_runtime, simulator, server) = cloud_with_an_instance();
    let url = server.url();
    let flat = json!({
        "id": "till", "name": "till", "machine_type": "e2-small", "disk.#": "2",
        "disk.0.image": "debian-12", "disk.0.auto_delete": "true", "disk.1.disk": "orders",
        "network_interface.#": "1", "network_interface.0.network": "default",
        "network_interface.0.access_config.#": "1", "network_interface.0.access_config.0.nat_ip": "",
    });
    let folder =
        state(&[resource("till", json!([{ "schema_version": 0, "attributes_flat": flat }]))]);
    let before = fs::read(folder.0.path().join("state")).unwrap();
    let run = |command| {
        folder.run(&[
            command,
            "state",
            "--project",
            "shop",
            "--zone",
            "asia-east1-b",
            "--cloud-url",
            &url,
        ])
    };

    let unplaced = folder.run(&["migrate", "state", "--cloud-url", &url]).exits(1);
    assert_eq!(unplaced.complains("google_compute_instance.till: project: ").out, "");
    simulator.inject(Fault::once(Mishap::Throttle, "compute.instances.get"));
    let migrated = run("migrate").exits(0).shows(&["attached_disk.0.source", "/disks/orders"]);
    assert_eq!(fs::read(folder.0.path().join("state")).unwrap(), before);
    let again = Folder::new().with("state", &migrated.out).run(&["migrate", "state"]).exits(0);
    assert_eq!(again.out, migrated.out);

    let adopting = Folder::new().with("template.yaml", run("import").exits(0).out);
    adopting.run(&["rehearse", "template.yaml", "--cloud-url", &url]).exits(0);
    assert_eq!(changes(&simulator), ["compute.instances.setLabels"; 2]);
}

#[test]
fn a_live_resource_is_imported_without_its_ephemeral_address() {
    let (_runtime, simulator, server) = cloud_with_an_instance();
    let import = |id: &str| {
        let place = ["--project", "shop", "--zone", "asia-east1-b", "--cloud-url", &server.url()];
        Folder::new().run(
            &[&["import", "--type", "google_compute_instance", "--id", id], &place[..]].concat(),
        )
    };
    let imported =
        import("till").exits(0).shows(&["TillComputeInstance:", "Adopt: true"]).hides("NatIp");
    let adopting = Folder::new().with("template.yaml", imported.hides("state rm").out);
    adopting.run(&["rehearse", "template.yaml", "--cloud-url", &server.url()]).exits(0);
    assert_eq!(changes(&simulator), ["compute.instances.setLabels"; 2]);

    let id = format!("{ZONE}/instances/till");
    simulator.tamper(&id, &Tampering::SetMark(Some("theirs".into())));
    import(&id).exits(0).complains("has an owner");
    import("other").exits(1).complains("does not exist");
}

#[test]
fn a_template_holds_only_real_inputs() {
    let expected = json!({
        "ServiceToken": { "Fn::ImportValue": "longhaul-ServiceToken" }, "Adopt": true, "Name": "till",
        "Project": "shop", "Zone": "asia-east1-b", "MachineType": "e2-small",
        "BootDisk": { "InitializeParams": { "Image": "debian-12" } },
        "NetworkInterface": [{ "Network": "default" }],
    });
    let resources = [instance("till", json!({}))];
    assert_eq!(template(&resources)["Resources"]["TillComputeInstance"]["Properties"], expected);
    import(&resources)
        .hides("Left out")
        .complains("terraform state rm 'google_compute_instance.till'");
}

#[test]
fn an_account_with_no_scopes_keeps_its_empty_list_and_can_be_rehearsed() {
    let account = json!([{ "email": "till@shop.iam.gserviceaccount.com", "scopes": [] }]);
    let template = template(&[instance("till", json!({ "service_account": account, "tags": [] }))]);
    let properties = &template["Resources"]["TillComputeInstance"]["Properties"];
    assert_eq!(properties["ServiceAccount"]["Scopes"], json!([]));
    assert_eq!(properties.get("Tags"), None);
    Folder::new().with("t.json", template.to_string()).run(&["rehearse", "t.json"]).exits(0);
}

#[test]
fn an_old_cluster_comes_without_google_s_labels_or_empty_blocks() {
    let flat = json!({
        "name": "etl", "project": "shop", "region": "asia-east1",
        "labels.%": "2", "labels.goog-dataproc-location": "asia-east1", "labels.team": "data",
        "cluster_config.#": "1", "cluster_config.0.master_config.#": "1",
        "cluster_config.0.master_config.0.machine_type": "",
    });
    let mut cluster = resource("etl", json!([{ "attributes_flat": flat }]));
    cluster["type"] = "google_dataproc_cluster".into();
    let properties = template(&[cluster])["Resources"]["EtlDataprocCluster"]["Properties"].take();
    assert_eq!(properties["Labels"], json!({ "team": "data" }));
    assert_eq!(properties.get("ClusterConfig"), None);
}

#[test]
fn a_state_is_read_from_standard_input() {
    let folder = state(&[instance("till", json!({}))]);
    let file = File::open(folder.0.path().join("state")).unwrap();
    let piped = folder.command(&["import", "-"]).stdin(file).output().unwrap();
    assert_eq!(
        String::from_utf8(piped.stdout).unwrap(),
        folder.run(&["import", "state"]).exits(0).out
    );
}

#[test]
fn secrets_and_sensitive_values_become_parameters() {
    let more = json!({
        "attached_disk": [{ "source": "vault", "disk_encryption_key_raw": KEY }],
        "metadata": { "token": "hunter2", "role": "shown" },
    });
    let mut resource = instance("till", more);
    let path = json!([{ "type": "get_attr", "value": "metadata" }, { "type": "index", "value": { "value": "token" } }]);
    resource["instances"][0]["sensitive_attributes"] = json!([path]);
    let script = json!({ "metadata_startup_script": format!("mount --key {KEY}\n") });
    let resources = [resource, instance("other", script)];
    import(&resources).exits(0).hides(KEY).hides("hunter2").shows(&["role: shown"]);
    let parameters = template(&resources)["Parameters"].take();
    for name in
        ["TillComputeInstanceAttachedDisk0DiskEncryptionKeyRaw", "TillComputeInstanceMetadataToken"]
    {
        assert_eq!(parameters[name]["NoEcho"], true, "{parameters}");
    }
}

#[test]
fn a_secret_is_hidden_even_if_the_resource_that_shows_it_to_be_one_is_not_imported() {
    let mut generated = resource(
        "password",
        json!([{
            "attributes": { "result": "generated-1" },
            "sensitive_attributes": [[{ "type": "get_attr", "value": "result" }]],
        }]),
    );
    generated["type"] = "random_password".into();
    let mut invalid =
        resource("depot", json!([{ "attributes": { "master_password": "Hunter2Hunter2" } }]));
    invalid["type"] = "aws_redshift_cluster".into();
    let metadata = json!({ "a": "x=generated-1", "b": "é Hunter2Hunter2", "role": "shown" });
    let long = format!("{}generated-1", "#".repeat(4096));
    let till = instance("till", json!({ "metadata": metadata, "metadata_startup_script": long }));
    let folder = state(&[generated, invalid, till]);
    for only in [&[][..], &["--only", "google_compute_instance.till"]] {
        (folder.run(&[&["import", "state"], only].concat()).exits(0))
            .hides("generated-1")
            .hides("Hunter2")
            .shows(&["Ref: TillComputeInstanceMetadataA", "role: shown"])
            .complains("MetadataStartupScript: holds a secret, and is too long for a parameter");
    }
}

#[test]
fn a_state_that_powershell_saved_is_read_like_any_other() {
    let clean =
        format!("{:#}", json!({ "version": 4, "resources": [instance("till", json!({}))] }));
    for command in ["migrate", "import"] {
        let run = |saved: &[u8]| Folder::new().with("state", saved).run(&[command, "state"]);
        for saved in crate::saved::savings(&clean) {
            assert_eq!(run(&saved).exits(0).out.trim(), run(clean.as_bytes()).out.trim());
        }
    }
}

#[test]
fn users_text_stays_text() {
    let texts = [
        "no",
        "0123",
        "1e3",
        "",
        " padded ",
        "a: b #c",
        "!Ref x",
        "*a",
        "${x}",
        "2001-01-01",
        "12:30",
        "ü \u{1f600}",
        "\u{1b}[2J\u{85}\u{2028}\u{202e}\u{7f}",
        "\"\\",
        "a\n  b\n\nc\n",
        "a\nb",
        "a\r\nb\r\n",
        " a\nb\n\n",
        "#!\n- x\n",
    ];
    let metadata: Value =
        texts.iter().enumerate().map(|(index, text)| (format!("k{index}"), *text)).collect();
    let resources = [
        instance("plain", json!({ "metadata": metadata, "description": "see {{resolve:ssm:x}}" })),
        instance("tricky", json!({ "metadata": { "Ref": "AWS::AccountId" } })),
    ];
    let template = template(&resources);
    let metadata_of = |name: &str| &template["Resources"][name]["Properties"]["Metadata"];
    assert_eq!(*metadata_of("PlainComputeInstance"), metadata);
    assert_eq!(
        *metadata_of("TrickyComputeInstance"),
        json!([{ "Key": "Ref", "Value": "AWS::AccountId" }])
    );
    import(&resources).hides("\u{1b}").hides("{{resolve").complains("description: holds text that");
}

#[test]
fn a_shell_reads_each_address_as_one_argument() {
    let one = json!([{ "index_key": "it's $(a) `b`\n", "schema_version": 6, "attributes": attributes("a", json!({})) }]);
    let report =
        state(&[resource("till", one)]).run(&["import", "state", "--json"]).exits(0).json();
    let script = format!(
        "terraform() {{ printf '%s|' \"$@\"; }}; {}",
        report["commands"][0].as_str().unwrap()
    );
    let echoed = std::process::Command::new("sh").args(["-c", &script]).output().unwrap().stdout;
    assert_eq!(
        String::from_utf8(echoed).unwrap(),
        r#"state|rm|google_compute_instance.till["it's $(a) `b`\n"]|"#
    );
}

#[test]
fn logical_ids_differ_and_do_not_depend_on_other_resources() {
    let mut machines = (0..).map(|number| format!("m{number}"));
    let mut keyed = |name: &str, key: Value| {
        let attributes = attributes(&machines.next().unwrap(), json!({}));
        resource(name, json!([{ "index_key": key, "schema_version": 6, "attributes": attributes }]))
    };
    let mut in_module = keyed("web", 1.into());
    in_module["module"] = "module.eu".into();
    let resources = [
        keyed("web", 1.into()),
        keyed("web_1", Value::Null),
        keyed("web1", Value::Null),
        keyed("eu_web", 1.into()),
        keyed("web", "a-b".into()),
        keyed("web", "a.b".into()),
        keyed("wéb", "日本".into()),
        in_module,
    ];
    let together = template(&resources)["Resources"].take();
    assert_eq!(together.as_object().unwrap().len(), resources.len());
    assert!(together["WebComputeInstance1"].is_object());
    for resource in resources {
        let alone =
            state(&[resource]).run(&["import", "state", "--json"]).json()["imported"].take();
        assert!(alone.as_object().unwrap().keys().all(|id| together[id].is_object()), "{alone}");
    }
}

#[test]
fn one_resource_refers_to_another_but_never_in_a_circle() {
    let link = attributes("a", json!({}))["self_link"].take();
    let template = template(&[
        instance("a", json!({ "metadata": { "peer": format!("{ZONE}/instances/b") } })),
        instance("b", json!({ "metadata": { "peer": link } })),
        instance("c", json!({ "metadata": { "peer": link } })),
    ]);
    let peer = |name: &str| {
        &template["Resources"][format!("{name}ComputeInstance")]["Properties"]["Metadata"]["peer"]
    };
    assert_eq!(*peer("A"), json!({ "Ref": "BComputeInstance" }));
    assert_eq!(*peer("B"), link);
    assert_eq!(*peer("C"), json!({ "Fn::GetAtt": ["AComputeInstance", "SelfLink"] }));
}

#[test]
fn an_address_is_a_reference_only_where_terraform_recorded_a_dependency() {
    let nic = json!([{ "network": "default", "network_ip": "10.0.0.5" }]);
    let [mut app, other] =
        ["app", "other"].map(|name| instance(name, json!({ "metadata": { "db": "10.0.0.5" } })));
    app["instances"][0]["dependencies"] = json!(["google_compute_instance.db"]);
    let template = template(&[app, other, instance("db", json!({ "network_interface": nic }))]);
    let db = |name: &str| &template["Resources"][name]["Properties"]["Metadata"]["db"];
    assert_eq!(
        *db("AppComputeInstance"),
        json!({ "Fn::GetAtt": ["DbComputeInstance", "InternalIp"] })
    );
    assert_eq!(*db("OtherComputeInstance"), "10.0.0.5");
}

#[test]
fn what_is_skipped_or_left_out_is_named_and_gets_no_command() {
    let [mut tainted, mut data, mut other] =
        ["tainted", "data", "other"].map(|name| instance(name, json!({})));
    tainted["instances"][0]["status"] = "tainted".into();
    data["mode"] = "data".into();
    other["type"] = "google_sql_database".into();
    let kept = instance(
        "kept",
        json!({ "key_revocation_action_type": "STOP", "desired_status": "SUSPENDED" }),
    );
    let run = import(&[
        tainted,
        data,
        other,
        instance("broken", json!({ "machine_type": "" })),
        kept,
    ])
    .exits(0)
    .complains("Skipped google_compute_instance.tainted: it is tainted")
    .complains("Skipped data.google_compute_instance.data: a data source")
    .complains("Skipped google_sql_database.other: Longhaul has no such type")
    .complains("broken: its properties would not be valid (MachineType: is required)")
    .complains(
        "Left out of google_compute_instance.kept: key_revocation_action_type: is not supported",
    )
    .complains("DesiredStatus: must be one of");
    assert_eq!(run.err.matches("terraform state rm").count(), 1);
}

#[test]
fn only_picks_whole_addresses() {
    let folder = state(&[instance("web", json!({})), instance("web2", json!({}))]);
    folder
        .run(&["import", "state", "--only", "google_compute_instance.web"])
        .exits(0)
        .hides("web2");
    folder
        .run(&["import", "state", "--only", "module.web"])
        .exits(1)
        .complains("nothing at module.web");
}

#[test]
fn a_bad_state_gives_a_message_and_no_output() {
    let newer =
        json!({ "version": 4, "resources": [resource("till", json!([{ "schema_version": 7 }]))] });
    for (text, message) in [
        (r#"{"version": 4, "resources": [{"#.to_owned(), "cut short"),
        (r#"{"Resources": {}}"#.to_owned(), "not a Terraform state"),
        (newer.to_string(), "google_compute_instance.till: schema_version: 7 is too new"),
    ] {
        for command in ["migrate", "import"] {
            let run = Folder::new().with("state", &text).run(&[command, "state"]).exits(1);
            assert_eq!(run.complains(message).out, "");
        }
    }
    assert_eq!(import(&[]).exits(1).complains("nothing to import").out, "");
}

#[test]
fn a_resource_at_two_addresses_is_adopted_once_and_forgotten_at_both() {
    let mut twin = instance("web", json!({ "id": "web" }));
    twin["name"] = "copy".into();
    let resources = [instance("web", json!({})), twin];
    assert_eq!(template(&resources)["Resources"].as_object().unwrap().len(), 1);
    import(&resources)
        .complains("copy: it is the same resource as google_compute_instance.web")
        .complains("terraform state rm 'google_compute_instance.web'")
        .complains("terraform state rm 'google_compute_instance.copy'");
}

#[test]
fn a_cluster_of_the_same_name_in_another_region_stays_in_the_state() {
    let cluster = |name: &str, region: &str| {
        json!({ "mode": "managed", "type": "aws_redshift_cluster", "name": name, "instances": [{
            "attributes": {
                "arn": format!("arn:aws:redshift:{region}:123456789012:cluster:sales"),
                "cluster_identifier": "sales", "node_type": "ra3.xlplus", "master_username": "steward",
            },
        }] })
    };
    let run = import(&[cluster("east", "us-east-1"), cluster("west", "us-west-2")])
        .exits(0)
        .complains("west: it has the name of aws_redshift_cluster.east but another ARN");
    assert_eq!(run.err.matches("terraform state rm").count(), 1);
}
