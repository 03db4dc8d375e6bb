//! The examples, and the templates and events in the manual.

use std::fs;
use std::path::Path;

use crate::{Folder, files_in, repository};

#[test]
fn every_example_rehearses() {
    let examples = files_in(&repository("infra/examples"));
    assert!(examples.len() >= 5);
    std::thread::scope(|scope| {
        for example in &examples {
            scope.spawn(|| Folder::new().run(&["rehearse", example.to_str().unwrap()]).exits(0));
        }
    });
}

#[test]
fn every_template_and_event_in_the_manual_is_valid() {
    let top_level = fs::read_dir(repository("")).unwrap().map(|entry| entry.unwrap().path());
    let pages = top_level.chain(files_in(&repository("docs")));
    let mut folder = Folder::new();
    let mut names = Vec::new();
    for page in pages.filter(|page| page.extension().is_some_and(|extension| extension == "md")) {
        for (index, block) in blocks(&page).iter().filter_map(|block| as_file(block)).enumerate() {
            names.push(format!("{}-block-{index}", page.file_name().unwrap().display()));
            folder = folder.with(&names[names.len() - 1], block);
        }
    }
    assert!(!names.is_empty());
    let arguments: Vec<&str> =
        ["validate"].into_iter().chain(names.iter().map(String::as_str)).collect();
    folder.run(&arguments).exits(0);
}

fn blocks(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let fenced = text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    fenced
        .filter(|(language, _)| matches!(*language, "yaml" | "json" | "ts"))
        .map(|(_, code)| code.to_owned())
        .collect()
}

/// `None` for the rule in events.md, which the deployed tests compare with the template's.
fn as_file(block: &str) -> Option<String> {
    if block.contains("EventPattern:") {
        return None;
    }
    // CDK's properties are written so that they are YAML too.
    let setting = |name| block.lines().find_map(|line| line.trim().strip_prefix(name));
    if let Some((kind, properties)) = setting("resourceType: ").zip(setting("properties: {")) {
        let properties =
            format!("{{ ServiceToken: !ImportValue longhaul-ServiceToken,{properties}");
        return Some(format!(
            "Resources: {{ Shown: {{ Type: {kind} Properties: {properties} }} }}"
        ));
    }
    if block.starts_with(['{', '[']) || block.contains("Resources:") {
        return Some(block.to_owned());
    }
    let indented: String = block.lines().map(|line| format!("  {line}\n")).collect();
    Some(format!("Resources:\n{indented}"))
}
