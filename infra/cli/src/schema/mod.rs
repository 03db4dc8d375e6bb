//! What each kind accepts: for a terminal, an editor and the reference pages.

mod editor;
mod markdown;
mod rows;

use std::fs;
use std::path::{Path, PathBuf};

use console::style;
use longhaul_engine::{Kind, Kinds};
use serde_json::json;

use crate::failure::{Failure, Outcome};
use crate::manner::Manner;
use crate::output::{self, headings, table};

#[derive(clap::Args)]
pub struct Args {
    /// A type, or part of its name, such as redshift. Without it, the types are listed
    #[arg(value_name = "TYPE")]
    type_name: Option<String>,
    /// Print the type's reference page
    #[arg(long, requires = "type_name")]
    markdown: bool,
    /// Write every JSON schema into this folder, for an editor
    #[arg(long, value_name = "FOLDER", conflicts_with = "type_name")]
    save: Option<PathBuf>,
}

pub fn run(args: &Args, kinds: &Kinds, json: bool) -> Outcome {
    let kind = args.type_name.as_deref().map(|name| find(kinds, name)).transpose()?;
    match (kind, &args.save) {
        (Some(kind), _) if json => output::json(&editor::properties(kind)),
        (Some(kind), _) if args.markdown => output::result(markdown::page(kind)),
        (Some(kind), _) => output::result(describe(kind)),
        (None, Some(folder)) => save(kinds, folder, json),
        (None, None) => list(kinds, json),
    }
}

/// The one kind whose type or Terraform type is, or else contains, this text.
pub fn find<'a>(kinds: &'a Kinds, text: &str) -> Outcome<&'a Kind> {
    let fold = |name: &str| name.to_lowercase().replace(['-', '_'], "");
    let names = |kind: &Kind| [kind.profile().type_name, kind.profile().terraform_type].map(fold);
    let matching: Vec<&Kind> = kinds
        .0
        .iter()
        .filter(|kind| names(kind).iter().any(|name| name.contains(&fold(text))))
        .collect();
    let (fault, choices) = match matching[..] {
        [kind] => return Ok(kind),
        [] => ("is not a type; the types are", kinds.0.iter().collect()),
        _ => ("could be any of", matching),
    };
    let types: Vec<_> = choices.iter().map(|kind| kind.profile().type_name).collect();
    Err(Failure::new(format!("{text:?} {fault} {}", types.join(", "))))
}

/// Such as `RedshiftCluster`.
pub fn short_name(kind: &Kind) -> &'static str {
    kind.profile().type_name.trim_start_matches("Custom::")
}

fn actions(kind: &Kind) -> Vec<String> {
    kind.profile().actions.iter().map(|action| format!("{action:?}")).collect()
}

fn list(kinds: &Kinds, json: bool) -> Outcome {
    let facts = kinds.0.iter().map(|kind| (kind.profile(), actions(kind)));
    if json {
        let entries = facts.map(|(profile, actions)| {
            json!({"type": profile.type_name, "terraform_type": profile.terraform_type, "actions": actions})
        });
        return output::json(&entries.collect::<Vec<_>>());
    }
    let mut rows = vec![headings(["Type", "Terraform equivalent", "Actions"])];
    rows.extend(facts.map(|(profile, actions)| {
        [profile.type_name.to_owned(), profile.terraform_type.to_owned(), actions.join(", ")]
    }));
    output::result(table("", &rows))
}

fn describe(kind: &Kind) -> String {
    let profile = kind.profile();
    let mut properties = vec![headings(["Property", "Type", "On change", "If removed", "Meaning"])];
    properties.extend(rows::of(kind).iter().map(|row| {
        [
            format!("{}{}", "  ".repeat(row.depth), row.property.name),
            row.type_name(),
            row.effect.map(|effect| Manner::from(effect).painted()).unwrap_or_default(),
            row.if_removed.clone(),
            row.property.description.replace('\n', " "),
        ]
    }));
    let mut attributes = vec![headings(["Attribute", "Meaning"])];
    attributes
        .extend(kind.attributes().map(|(name, meaning)| [name, meaning].map(ToString::to_string)));
    let title = style(profile.type_name).bold().to_string();
    let notice = profile.notice.map(str::to_owned);
    let parts = [Some(title), notice, Some(table("", &properties)), Some(table("", &attributes))];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

fn save(kinds: &Kinds, folder: &Path, json: bool) -> Outcome {
    let mut written = Vec::new();
    let files = kinds.0.iter().map(|kind| (editor::file_name(kind), editor::properties(kind)));
    for (name, schema) in
        files.chain([("template.schema.json".to_owned(), editor::template(kinds))])
    {
        let path = folder.join(name);
        (fs::create_dir_all(folder).and_then(|()| fs::write(&path, format!("{schema:#}\n"))))
            .map_err(|error| Failure::new(format!("{}: {error}", path.display())))?;
        written.push(output::printable(&path.display().to_string()));
    }
    if json { output::json(&json!({"files": written})) } else { output::result(written.join("\n")) }
}
