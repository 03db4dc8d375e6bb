//! Believable values for what only a deployment knows. Each is the same on every run.

use crate::Environment;

/// Resource and parameter types whose ids have a prefix.
const ID_PREFIXES: [(&str, &str); 7] = [
    ("EC2::SecurityGroup", "sg"),
    ("EC2::Subnet", "subnet"),
    ("EC2::VPC", "vpc"),
    ("EC2::Image", "ami"),
    ("EC2::Instance", "i"),
    ("EC2::Volume", "vol"),
    ("EC2::RouteTable", "rtb"),
];
const LONGEST_STEM: usize = 16;

/// What `Ref` gives for a resource or parameter of this type.
pub(crate) fn reference(environment: &Environment, type_name: &str, name: &str) -> String {
    let number = crc32fast::hash(name.as_bytes());
    let base = type_name.trim_start_matches("AWS::").trim_end_matches("::Id");
    if let Some((_, prefix)) = ID_PREFIXES.iter().find(|(known, _)| *known == base) {
        return format!("{prefix}-000000000{number:08x}");
    }
    match base {
        "EC2::AvailabilityZone::Name" => format!("{}a", environment.region),
        "EC2::EIP" => format!("203.0.113.{}", number % 250 + 1),
        "KMS::Key" => format!("{number:08x}-0000-4000-8000-000000000000"),
        "SecretsManager::Secret" | "SNS::Topic" | "IAM::ManagedPolicy" => {
            arn(environment, type_name, name)
        }
        "Number" => "1".into(),
        _ => word(name),
    }
}

/// What `Fn::GetAtt` gives.
pub(crate) fn attribute(
    environment: &Environment,
    type_name: &str,
    name: &str,
    attribute: &str,
) -> String {
    match attribute {
        "Arn" => arn(environment, type_name, name),
        "GroupId" | "SubnetId" | "KeyId" | "Id" | "PublicIp" => {
            reference(environment, type_name, name)
        }
        "VpcId" => reference(environment, "AWS::EC2::VPC", name),
        "DefaultSecurityGroup" => reference(environment, "AWS::EC2::SecurityGroup", name),
        "AvailabilityZone" => format!("{}a", environment.region),
        "CidrBlock" => format!("10.{}.0.0/16", crc32fast::hash(name.as_bytes()) % 256),
        _ => word(&format!("{name}.{attribute}")),
    }
}

/// Whether `Ref`, or this attribute, is sure to give a name, an id or an ARN as its placeholder does.
pub(crate) fn has_known_form(type_name: &str, attribute: Option<&str>) -> bool {
    match type_name {
        "AWS::IAM::Role" | "AWS::KMS::Key" | "AWS::S3::Bucket" => {
            attribute.is_none_or(|name| name == "Arn")
        }
        "AWS::EC2::Subnet" | "AWS::EC2::VPC" | "AWS::EC2::EIP" => attribute.is_none(),
        _ => false,
    }
}

/// Lowercase letters and digits, starting with a letter: a name that nearly every API accepts.
/// It is also what `Fn::ImportValue` gives for an export of this name.
pub fn word(name: &str) -> String {
    let stem: String = name.chars().filter(char::is_ascii_alphabetic).take(LONGEST_STEM).collect();
    format!("{}x{:08x}", stem.to_lowercase(), crc32fast::hash(name.as_bytes()))
}

fn arn(environment: &Environment, type_name: &str, name: &str) -> String {
    let Environment { region, account, .. } = environment;
    let lowercase = type_name.to_lowercase();
    let mut parts = lowercase.split("::").skip(1);
    let (service, noun) = (parts.next().unwrap_or("custom"), parts.next().unwrap_or("resource"));
    let word = word(name);
    match (service, noun) {
        ("iam", _) => format!("arn:aws:iam::{account}:{noun}/{word}"),
        ("s3", _) => format!("arn:aws:s3:::{word}"),
        ("kms", "key") => {
            format!(
                "arn:aws:kms:{region}:{account}:key/{}",
                reference(environment, type_name, name)
            )
        }
        _ => format!("arn:aws:{service}:{region}:{account}:{noun}:{word}"),
    }
}
