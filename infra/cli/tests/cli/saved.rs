//! Files as people save and type them give the same result as clean ones.

use serde_json::json;

use crate::{Folder, Run, cluster};

pub fn savings(text: &str) -> [Vec<u8>; 3] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    [windows.into(), utf16, format!("\n\n{text}\n\n").into()]
}

fn run(command: &str, content: impl AsRef<[u8]>) -> Run {
    Folder::new().with("file", content).run(&[command, "file"]).exits(0)
}

#[test]
fn a_template_means_the_same_however_it_is_saved_or_spelt() {
    let clean = cluster(&[
        "Tags: {équipe: données 数据}",
        "PubliclyAccessible: true",
        "OnDeadline: Continue",
    ]);
    let as_json = json!({"Resources": {"Warehouse": {"Type": "Custom::RedshiftCluster", "Properties": {
        "ServiceToken": "token", "node_type": "ra3.xlplus", "numberofnodes": "2", "MASTERUSERNAME": "steward",
        "tags": [{"key": "équipe", "value": "données 数据"}], "publiclyAccessible": "True", "OnDeadline": "continue",
    }}}});
    let retyped = format!("{as_json:#}").replace("  ", "\t").replace('é', "\\u00e9");
    for variant in savings(&clean).into_iter().chain(savings(&retyped)) {
        let folder = Folder::new().with("clean", &clean).with("variant", variant);
        folder.run(&["plan", "clean", "variant"]).exits(0).shows(&["Plan: 1 unchanged."]);
    }
    assert_eq!(run("rehearse", &savings(&retyped)[1]), run("rehearse", &clean));
}

#[test]
fn an_event_gives_the_same_rehearsal_however_it_is_saved_or_wrapped() {
    let clean = json!({"detail-type": "Longhaul Apply", "detail": {
        "Key": "dépôt", "Type": "Custom::RedshiftCluster", "Version": 3,
        "Properties": {"NodeType": "ra3.xlplus", "NumberOfNodes": 2, "MasterUsername": "steward", "Tags": {"équipe": "数据"}},
    }});
    let retyped = json!({
        "key": "dépôt", "type": "custom::redshiftcluster", "version": "3",
        "properties": {"node_type": "ra3.xlplus", "numberOfNodes": "2", "master_username": "steward", "tags": {"équipe": "数据"}},
    });
    let entries =
        json!([{"Source": "mine", "DetailType": "Longhaul Apply", "Detail": retyped.to_string()}]);
    let expected = run("rehearse", clean.to_string()).shows(&["dépôt", "SUCCESS"]);
    for variant in savings(&format!("{entries:#}")) {
        assert_eq!(run("rehearse", variant), expected);
    }
}
