//! `longhaul import`: a template that adopts what Terraform manages, or one live resource.

mod names;
mod properties;
mod references;
mod report;
mod secrets;
mod template;
mod twins;
mod yaml;

use std::path::PathBuf;

use longhaul_catalog::Access;
use longhaul_engine::{Kind, Kinds, Mark, Problem};
use longhaul_tfstate::{Object, Standing};
use serde_json::{Map, Value, json};

use self::properties::Converted;
use self::report::Report;
use self::secrets::Secrets;
use self::twins::Twins;
use crate::failure::{Failure, Outcome};
use crate::state_file::{self, Options};
use crate::{input, output, schema};

#[derive(clap::Args)]
pub struct Args {
    /// A Terraform or OpenTofu state, or - for standard input. It is never changed
    #[arg(required_unless_present = "id", conflicts_with_all = ["id", "type"])]
    state: Option<PathBuf>,
    /// Import only this resource or module of the state. May be repeated
    #[arg(long, value_name = "ADDRESS", conflicts_with = "id")]
    only: Vec<String>,
    /// The type of a live resource to import, or part of its name, such as instance
    #[arg(long = "type", id = "type", value_name = "TYPE", requires = "id")]
    type_name: Option<String>,
    /// The live resource's id
    #[arg(long, requires = "type")]
    id: Option<String>,
    #[command(flatten)]
    options: Options,
}

/// A resource of the template.
struct Adoption<'a> {
    kind: &'a Kind,
    logical_id: String,
    converted: Converted,
    /// Its passwords and keys, and the texts that the state marks as sensitive.
    secrets: Vec<String>,
    /// `None` for a live resource.
    origin: Option<&'a Object<'a>>,
    /// The value of each attribute that the state knows.
    outputs: Vec<(&'static str, String)>,
}

pub async fn run(args: Args, json: bool) -> Outcome {
    let kinds = kinds(&args).await;
    let mut report = Report::default();
    let Some(path) = &args.state else {
        return print(vec![live(&kinds, &args, &mut report).await?], Vec::new(), report, json);
    };
    let text = input::read_text(path, state_file::LIMIT_IN_MIB)?;
    let objects = state_file::parse(&text)?.objects;
    if let Some(unknown) =
        args.only.iter().find(|only| !objects.iter().any(|object| is_within(object, only)))
    {
        return Err(Failure::new(format!("the state has nothing at {unknown}")));
    }
    let (mut chosen, others): (Vec<_>, Vec<_>) = objects.into_iter().partition(|object| {
        let is_asked_for =
            args.only.is_empty() || args.only.iter().any(|only| is_within(object, only));
        is_asked_for
            && obstacle(&kinds, object).map(|why| report.skip(&object.address, why)).is_none()
    });
    state_file::migrate(&mut chosen, &args.options).await?;

    // What is not imported may still hold a secret that was copied into what is.
    let mut other_secrets = Vec::new();
    for object in &others {
        let attributes = object.attributes().unwrap_or_default();
        other_secrets.extend(secrets::of(object, &attributes, find(&kinds, &object.resource_type)));
    }
    let (mut adoptions, mut twins) = (Vec::new(), Twins::default());
    for object in &chosen {
        let Some(kind) = find(&kinds, &object.resource_type) else { continue };
        let attributes = object.attributes().map_err(Failure::new)?;
        let secrets = secrets::of(object, &attributes, Some(kind));
        let read = from_state(kind, object, &attributes, &args.options).and_then(|adoption| {
            twins.admit(
                object,
                &attributes,
                adoption.converted.physical_id.as_deref(),
                &mut report,
            )?;
            Ok(adoption)
        });
        match read {
            Ok(adoption) => adoptions.push(Adoption { secrets, ..adoption }),
            Err(why) => {
                report.skip(&object.address, why);
                other_secrets.extend(secrets);
            }
        }
    }
    print(adoptions, other_secrets, report, json)
}

async fn kinds(args: &Args) -> Kinds {
    let mut access = args.options.access();
    if let (Access::User { aws }, None) = (&mut access, &args.state) {
        *aws = aws_config::load_defaults(aws_config::BehaviorVersion::latest()).await;
    }
    longhaul_catalog::kinds(&access)
}

fn find<'a>(kinds: &'a Kinds, terraform_type: &str) -> Option<&'a Kind> {
    kinds.0.iter().find(|kind| kind.profile().terraform_type == terraform_type)
}

fn is_within(object: &Object<'_>, address: &str) -> bool {
    object
        .address
        .strip_prefix(address)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

fn obstacle(kinds: &Kinds, object: &Object<'_>) -> Option<&'static str> {
    match object.standing {
        Standing::DataSource => Some("a data source owns nothing"),
        _ if find(kinds, &object.resource_type).is_none() => Some("Longhaul has no such type"),
        Standing::Tainted => Some("it is tainted; apply, or run `terraform untaint`, first"),
        Standing::Deposed => {
            Some("a deposed copy waits to be destroyed; apply first, or `state rm` forgets it too")
        }
        Standing::Current => None,
    }
}

fn from_state<'a>(
    kind: &'a Kind,
    object: &'a Object<'a>,
    attributes: &Map<String, Value>,
    options: &Options,
) -> Result<Adoption<'a>, String> {
    let mut attributes = attributes.clone();
    kind.adjust_terraform(&mut attributes);
    attributes.retain(|name, value| name != "deletion_policy" || value != "DELETE");
    let outputs = references::outputs(kind, &attributes);
    for (name, default) in [("project", &options.project), ("zone", &options.zone)] {
        if kind.schema().root.property(name).is_some()
            && attributes.get(name).is_none_or(properties::is_empty)
        {
            attributes.insert(name.to_owned(), json!(default));
        }
    }
    let converted = properties::convert(kind, attributes)?;
    Ok(Adoption {
        kind,
        logical_id: names::logical_id(kind, &object.address),
        converted,
        origin: Some(object),
        secrets: Vec::new(),
        outputs,
    })
}

async fn live<'a>(kinds: &'a Kinds, args: &Args, report: &mut Report) -> Outcome<Adoption<'a>> {
    let (type_name, id) =
        (args.type_name.as_deref().unwrap_or_default(), args.id.as_deref().unwrap_or_default());
    let kind = schema::find(kinds, type_name)?;
    // An id may leave out what --project and --zone say.
    let id = match (id.split('/').count(), &args.options.project, &args.options.zone) {
        (1, Some(project), Some(zone)) => kind.parse_id(&format!("{project}/{zone}/{id}")),
        (2, Some(project), _) => kind.parse_id(&format!("{project}/{id}")),
        _ => None,
    }
    .unwrap_or_else(|| id.to_owned());
    let seen = kind.describe_fully(&id).await.map_err(Failure::new)?;
    let seen = seen.ok_or_else(|| Failure::new(format!("{id} does not exist")))?;
    if seen.mark.is_some() {
        report
            .warn(format!("{id} has an owner, and cannot be adopted while it bears {}", Mark::KEY));
    }
    let (actual, inventory) = seen.live;
    if let Some(service) = &inventory.managed_by {
        report.warn(format!(
            "{id} is managed by {service}, which may undo a stack's changes or delete it"
        ));
    }
    let Value::Object(actual) = actual else {
        return Err(Failure::new(format!("{id} has no properties")));
    };
    let mut converted =
        properties::convert(kind, actual).map_err(|why| Failure::new(format!("{id}: {why}")))?;
    let without_property = |path| Problem::new(path, "is set, and has no property in this type");
    converted.left_out.extend(inventory.left_out().into_iter().map(without_property));
    let name = converted.values[kind.profile().name_property].as_str().unwrap_or_default();
    let logical_id = names::logical_id(kind, &name.replace('-', "_"));
    Ok(Adoption {
        kind,
        logical_id,
        converted,
        origin: None,
        secrets: Vec::new(),
        outputs: Vec::new(),
    })
}

fn print(
    mut adoptions: Vec<Adoption<'_>>,
    other_secrets: Vec<String>,
    mut report: Report,
    json: bool,
) -> Outcome {
    if adoptions.is_empty() {
        report.print();
        return Err(Failure::new("there is nothing to import"));
    }
    adoptions.sort_by(|one, other| one.logical_id.cmp(&other.logical_id));
    let own_secrets = adoptions.iter().flat_map(|adoption| &adoption.secrets).cloned();
    let secrets = Secrets::new(own_secrets.chain(other_secrets));
    let template = template::assemble(adoptions, &secrets, &mut report)?;
    if json {
        return output::json(&report.with_template(template));
    }
    let text = yaml::document(&template, &report.addresses());
    report.check_size(text.len());
    output::result(text.trim_end_matches('\n'))?;
    report.print();
    Ok(())
}
