use std::fs;

use crate::{Folder, files_in, kind_names, repository};

const REGENERATE: &str = "LONGHAUL_REGENERATE";

#[test]
fn the_schemas_and_reference_pages_are_current() {
    let made = Folder::new();
    made.run(&["schema", "--save", "infra/schemas"]).exits(0);
    fs::create_dir_all(made.0.path().join("docs/reference")).unwrap();
    for name in kind_names() {
        let page = made.run(&["schema", &name, "--markdown"]).exits(0).out;
        fs::write(made.0.path().join(format!("docs/reference/{name}.md")), page).unwrap();
    }
    for folder in ["infra/schemas", "docs/reference"] {
        let (fresh, kept) = (files_in(&made.0.path().join(folder)), repository(folder));
        for file in &fresh {
            let (text, twin) =
                (fs::read_to_string(file).unwrap(), kept.join(file.file_name().unwrap()));
            if std::env::var_os(REGENERATE).is_some() {
                fs::create_dir_all(&kept).unwrap();
                fs::write(&twin, &text).unwrap();
            }
            assert!(
                fs::read_to_string(&twin).is_ok_and(|kept| kept == text),
                "{} is out of date; run: {REGENERATE}=1 cargo test -p longhaul generated",
                twin.display()
            );
        }
        assert_eq!(
            files_in(&kept).len(),
            fresh.len(),
            "{folder} holds a file that is not generated"
        );
    }
}

#[test]
fn a_type_is_found_by_part_of_its_name_and_shows_how_each_field_changes() {
    let folder = Folder::new();
    let described = folder.run(&["schema", "aws_redshift_cluster"]).exits(0);
    let row = |name: &str| described.out.lines().find(|line| line.starts_with(name)).unwrap();
    assert!(row("NumberOfNodes ").contains("disruptive") && row("DBName ").contains("replace"));
    assert!(row("DBName ").contains("kept") && row("Tags ").contains("cleared"));
    assert!(row("NumberOfNodes ").contains("set to its default"));
    assert!(!row("MasterUserPassword ").contains("kept"));
    assert!(row("AutomatedSnapshotRetentionPeriod ").contains("set to 1"));
    folder.run(&["schema", "cluster"]).exits(1).complains("could be any of").hides("Instance");
    folder.run(&["schema", "bucket"]).exits(1).complains("is not a type; the types are Custom::");
}
