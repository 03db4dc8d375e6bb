use longhaul_stack::Node;
use serde_json::json;

use crate::template;

fn evaluate(expression: &str) -> Node {
    let text = format!(
        "Parameters:
  Name: {{Type: String, Default: ada}}
  Zones: {{Type: CommaDelimitedList, Default: 'a, b'}}
  Password: {{Type: String, Default: hush, NoEcho: true}}
  Open: {{Type: String}}
Mappings: {{Sizes: {{ada: {{Nodes: 4}}}}}}
Conditions:
  IsAda: !Equals [!Ref Name, ada]
  Both: !And [!Condition IsAda, !Not [!Condition IsAda]]
  Either: !Or [!Condition Both, {{Condition: IsAda}}]
  Unsure: !Equals [!Ref Open, x]
Resources:
  Role: {{Type: 'AWS::IAM::Role'}}
  Subject:
    Type: T
    Properties:
      Value: {expression}"
    );
    template(&text).resources["Subject"].properties.map().unwrap()["Value"].clone()
}

#[test]
fn each_function_gives_what_cloudformation_gives() {
    for (expression, expected) in [
        ("!Ref Zones", json!(["a", "b"])),
        ("!Join ['-', [!Ref Name, !Ref 'AWS::Region', 3]]", json!("ada-us-east-1-3")),
        ("!Select ['1', !Split [',', 'x,y']]", json!("y")),
        ("!FindInMap [Sizes, !Ref Name, Nodes]", json!("4")),
        ("!FindInMap [Sizes, other, Nodes, {DefaultValue: 1}]", json!("1")),
        (
            "!Sub ['${Name}/${Own}/${!Kept}/$x', {Own: !Ref AWS::Partition}]",
            json!("ada/aws/${Kept}/$x"),
        ),
        ("!Base64 hi", json!("aGk=")),
        ("{'Fn::Length': !Ref Zones}", json!("2")),
        (
            "[!If [Both, a, b], !If [Either, c, d], !If [Both, e, !Ref AWS::NoValue]]",
            json!(["b", "c"]),
        ),
        ("{Condition: IsAda}", json!({"Condition": "IsAda"})),
        ("'{{resolve:secretsmanager:id}}'", json!("{{resolve:secretsmanager:id}}")),
    ] {
        let value = evaluate(expression);
        assert_eq!(value.to_json(), expected, "{expression}");
        assert!(!value.unknown && !value.secret, "{expression}");
    }
}

#[test]
fn whatever_rests_on_a_placeholder_is_unknown_and_no_error() {
    for expression in [
        "!Ref Open",
        "!Sub 'x-${Role.Arn}'",
        "!Select [5, !Split [',', !ImportValue Shared]]",
        "!Join [',', !GetAtt Role.Names]",
        "!FindInMap [Sizes, !Ref Open, Nodes]",
        "!If [Unsure, a, !Ref AWS::NoValue]",
        "!Select [0, !GetAZs '']",
        "'{{resolve:ssm:/a/b}}'",
        "!Sub '{{resolve:ssm:/${Name}/b}}'",
    ] {
        let value = evaluate(expression);
        assert!(value.unknown, "{expression}");
        assert!(!value.to_json().to_string().contains("resolve"), "{expression}");
    }
}

#[test]
fn a_placeholder_has_the_form_of_what_it_stands_for() {
    let arn = evaluate("!GetAtt Role.Arn");
    assert!(arn.text().unwrap().starts_with("arn:aws:iam::123456789012:role/"));
}

#[test]
fn whatever_is_made_from_a_no_echo_value_is_secret() {
    for expression in [
        "!Sub 'x${Password}'",
        "{'Fn::Base64': !Ref Password}",
        "!Join ['', [a, !Ref Password]]",
        "!Select [0, !Split [u, !Ref Password]]",
        "!If [IsAda, !Ref Password, b]",
    ] {
        assert!(evaluate(expression).secret, "{expression}");
    }
}

#[test]
fn placeholders_have_the_same_fingerprint_only_if_their_real_values_must_be_the_same() {
    for (one, other) in [
        ("!If [Unsure, a, b]", "!If [Unsure, c, b]"),
        ("[!If [Unsure, a, !Ref AWS::NoValue]]", "[!If [Unsure, c, !Ref AWS::NoValue]]"),
        ("!Sub ['${x}', {x: !If [Unsure, a, b]}]", "!Sub ['${x}', {x: !If [Unsure, c, b]}]"),
        ("!Join ['', [!If [Unsure, a, b]]]", "!Join ['', [!If [Unsure, c, b]]]"),
        ("!Select [0, !Cidr [10.1.0.0/16, 3, 8]]", "!Select [0, !Cidr [10.2.0.0/16, 3, 8]]"),
        ("{a: b, 'Fn::Transform': {Name: x}}", "{a: b, 'Fn::Transform': {Name: z}}"),
    ] {
        assert_eq!(evaluate(one).to_json(), evaluate(other).to_json());
        assert_eq!(evaluate(one).fingerprint(), evaluate(one).fingerprint());
        assert_ne!(evaluate(one).fingerprint(), evaluate(other).fingerprint(), "{one}");
    }
    let [joined, filled] = ["!Join ['-', [a, !Ref Open]]", "!Sub 'a-${Open}'"].map(evaluate);
    assert_eq!(joined.fingerprint(), filled.fingerprint());
}
