use longhaul_stack::{Inputs, Node, Position, Template};
use serde_json::{Value, json};

use crate::{flaws, read, template};

fn json_of(text: &str) -> Value {
    Node::parse(text).unwrap().to_json()
}

#[test]
fn every_scalar_becomes_the_text_that_cloudformation_would_send() {
    assert_eq!(
        json_of("[1, 2.10, 012, true, True, yes, Off, 'yes', !!str no, ~, 'null']"),
        json!(["1", "2.10", "012", "true", "true", "true", "false", "yes", "no", null, "null"])
    );
}

#[test]
fn short_tags_become_their_long_forms() {
    assert_eq!(
        json_of("[!Ref On, !GetAtt A.B, !If [C, !Sub x, y], !Condition C, !GetAZs '']"),
        json!([{"Ref": "On"}, {"Fn::GetAtt": "A.B"}, {"Fn::If": ["C", {"Fn::Sub": "x"}, "y"]},
               {"Condition": "C"}, {"Fn::GetAZs": ""}])
    );
}

#[test]
fn a_merge_yields_to_the_maps_own_keys_and_to_earlier_merges() {
    let merged = json_of("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}");
    assert_eq!(merged["c"], json!({"x": "3", "y": "1", "z": "2"}));
}

#[test]
fn crlf_changes_neither_values_nor_positions() {
    let clean = "a:\n  b: |\n    one\n    two\n  c: é\n";
    let saved = Node::parse(&clean.replace('\n', "\r\n")).unwrap();
    assert_eq!(saved.to_json(), json_of(clean));
    assert_eq!(saved.get("a").unwrap().get("c").unwrap().at, Position { line: 5, column: 3 });
}

#[test]
fn json_may_be_indented_with_tabs_and_escape_an_emoji_in_halves() {
    assert_eq!(
        json_of("{\n\t\"a\":\t\"\\ud83d\\ude00\",\n\t\"b\":\t1,\"c\":\"\\\\ud83d\\/\"\n}"),
        json!({"a": "😀", "b": "1", "c": "\\ud83d/"})
    );
}

#[test]
fn what_is_not_one_well_formed_document_is_refused_at_its_line() {
    assert_eq!(flaws("# nothing\n"), ["1: the file is empty"]);
    assert_eq!(flaws("a: 1\n---\nb: 2"), ["3: a second document starts here; a file holds one"]);
    assert_eq!(flaws("a: &a [*a]"), ["1: an alias cannot be used inside its own anchor"]);
    assert!(flaws("a: 1\nb: 'open")[0].starts_with("2: this is not valid JSON or YAML"));
}

#[test]
fn a_syntax_error_that_is_hard_to_see_is_explained() {
    assert!(flaws("a:\u{a0}1\nb: 2")[0].contains("line 1: a non-breaking space"));
    assert!(flaws("// mine\n{\n\"a\": 1}")[0].contains("line 1: // does not start a comment"));
}

#[test]
fn every_flaw_is_found_in_one_reading() {
    let found = flaws(
        "Resources:
  Cluster:
    Type: Custom::Thing
    DependsOn: Netwrk
    DeletionPolicy: Snapshot
    Propertys: {}
    Properties:
      ServiceToken: !Ref Token
      ServiceTimeout: 4000
      Name: !If [Missing, a, !Ref Unused]
      Size: !Joyn [a, b]
  Network: {Type: 'Custom::Thing'}",
    );
    let expected = [
        "4: Netwrk is not a resource of this template; did you mean Network?",
        "5: DeletionPolicy: Snapshot is not allowed on a custom resource",
        "6: Propertys is not a key of a resource; did you mean Properties?",
        "8: Token is not a parameter or resource",
        "9: ServiceTimeout must be 1 to 3600 seconds",
        "10: Missing is not a condition",
        "10: Unused is not a parameter or resource",
        "11: this is not an intrinsic function; did you mean Fn::Join?",
        "12: a custom resource needs a ServiceToken",
    ];
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    for (found, expected) in found.iter().zip(expected) {
        assert!(found.starts_with(expected), "{found}");
    }
}

#[test]
fn a_cycle_names_its_members_and_not_what_waits_for_it() {
    let text = "Resources:
  Waiter: {Type: T, DependsOn: A}
  A: {Type: T, Properties: {X: !Sub '${B.Arn}'}}
  B: {Type: T, DependsOn: [A]}";
    assert_eq!(flaws(text), ["3: circular dependency between resources: A, B"]);
}

#[test]
fn a_condition_leaves_out_a_resource_and_the_references_that_it_guards() {
    let text = "Parameters: {Big: {Type: String, Default: 'no'}}
Conditions: {IsBig: !Equals [!Ref Big, 'yes']}
Resources:
  Key: {Type: T, Condition: IsBig}
  User: {Type: T, Properties: {Key: !If [IsBig, !Ref Key, !Ref AWS::NoValue]}}";
    let small = template(text);
    assert_eq!(small.resources.keys().collect::<Vec<_>>(), ["User"]);
    assert_eq!(small.resources["User"].properties.to_json(), json!({}));
    assert!(read(text, &[("Big", "yes")]).0.resources["User"].dependencies.contains("Key"));
    let unguarded = text.replace("!Ref AWS::NoValue", "!Ref Key");
    assert_eq!(flaws(&unguarded), ["5: Key is left out by its condition"]);
}

#[test]
fn a_broken_constraint_is_named_without_the_value() {
    let text = "Parameters:
  Word: {Type: String, AllowedPattern: '[a-z]+', MaxLength: 4}
  Count: {Type: Number, MinValue: 2}
  Sizes: {Type: CommaDelimitedList, AllowedValues: [s, m]}
Resources: {A: {Type: T}}";
    assert_eq!(read(text, &[("Word", "abc"), ("Count", "2"), ("Sizes", "s, m")]).1, []);
    let (_, flaws) = read(text, &[("Word", "ab1"), ("Count", "1"), ("Sizes", "s,xl")]);
    assert_eq!(
        flaws.iter().map(|flaw| flaw.message.as_str()).collect::<Vec<_>>(),
        [
            "parameter Word breaks its AllowedPattern",
            "parameter Count breaks its MinValue",
            "parameter Sizes breaks its AllowedValues"
        ]
    );
}

#[test]
fn only_a_parameter_of_an_aws_type_may_be_left_out_of_a_deployment() {
    let text =
        "Parameters: {Name: {Type: String}, Groups: {Type: 'List<AWS::EC2::SecurityGroup::Id>'}}
Resources: {A: {Type: T}}";
    let inputs = Inputs { require_parameters: true, ..Inputs::default() };
    let (template, flaws) = Template::read(Node::parse(text).unwrap(), &inputs);
    assert_eq!(flaws.len(), 1);
    assert!(flaws[0].message.starts_with("parameter Name has no default"));
    let groups = &template.parameters()["Groups"];
    assert!(groups.unknown && groups.list().unwrap()[0].text().unwrap().starts_with("sg-"));
}

#[test]
fn resources_that_sam_adds_may_be_referred_to() {
    let text = "Transform: AWS::Serverless-2016-10-31
Resources:
  Job: {Type: 'AWS::Serverless::Function'}
  A: {Type: T, Properties: {Role: !GetAtt JobRole.Arn, Typo: !Ref Other}}";
    assert_eq!(flaws(text), ["4: Other is not a parameter or resource of this template"]);
}

#[test]
fn a_slip_outside_the_resources_is_found_too() {
    let found = flaws(
        "Transform: AWS::Serverless-2016-10-31
Output: {}
Parameters:
  Password: {Type: String, Noecho: true}
  Size: {Type: Integer}
  node_type: {Type: String}
Conditions: {Unused: !Equals [!Ref Stage, prod]}
Resources: {A: {Type: T}}
Outputs:
  Host: {Value: a, Exports: {Name: a}}
  Port: {Value: a, Export: {Name: !Sub '${Prefix}-port'}}",
    );
    let expected = [
        "2: Output is not a section of a template; did you mean Outputs?",
        "4: Noecho is not a key of a parameter; did you mean NoEcho?",
        "5: parameter Size needs a Type such as String, Number or CommaDelimitedList",
        "6: a logical id must be 1 to 255 ASCII letters and digits",
        "7: Stage is not a parameter or resource of this template",
        "10: Exports is not a key of an output; did you mean Export?",
        "11: Prefix is not a parameter or resource of this template",
    ];
    assert_eq!(found, expected);
}

#[test]
fn a_misused_function_is_explained_without_what_may_be_a_password() {
    for (value, expected) in [
        (
            "!Hunter2Hunter2",
            "this is not an intrinsic function; text that starts with ! needs quotes",
        ),
        ("!ref A", "this is not an intrinsic function; did you mean Ref?"),
        (
            "{'Fn::Sub': a, b: c}",
            "a function must be the only key of its map; check the indentation",
        ),
        ("!Select [0, abc]", "Fn::Select takes an index and a list"),
        ("!If [[a], b, c]", "a condition's name is needed here"),
        ("!FindInMap [Sizes, !ImportValue stage, Nodes]", "Mappings has no Sizes.*.Nodes"),
    ] {
        let text = format!("Resources:\n  A:\n    Type: T\n    Properties:\n      X: {value}\n");
        assert_eq!(flaws(&text), [format!("5: {expected}")]);
    }
}

#[test]
fn brackets_and_quotes_may_go_on_at_any_indentation() {
    let text = "a:\n  - b: [{\n      c: d\n    }]\n    e: {f: g,\n    h: i}\n    j: !Sub '{\n  }'\n    k: !GetAZs\n";
    assert_eq!(
        json_of(text)["a"][0],
        json!({"b": [{"c": "d"}], "e": {"f": "g", "h": "i"}, "j": {"Fn::Sub": "{ }"}, "k": {"Fn::GetAZs": ""}})
    );
}

#[test]
fn a_mapping_need_not_cover_the_imagined_region_or_account() {
    let text = |key: &str, name: &str| {
        format!(
            "Mappings: {{Sizes: {{eu-west-1: {{Nodes: 2}}, '210987654321': {{Nodes: 4}}}}}}
Resources: {{A: {{Type: T, Properties: {{X: !FindInMap [Sizes, {key}, {name}]}}}}}}"
        )
    };
    for key in ["!Ref AWS::Region", "!Ref AWS::AccountId", "!Sub '${AWS::StackName}-a'"] {
        assert!(template(&text(key, "Nodes")).resources["A"].properties.get("X").unwrap().unknown);
        assert_eq!(flaws(&text(key, "Noeds")).len(), 1);
    }
    assert_eq!(flaws(&text("eu-west-2", "Nodes")), ["2: Mappings has no Sizes.eu-west-2.Nodes"]);
}

#[test]
fn what_cloudformation_takes_without_documenting_it_is_taken() {
    template(
        "Parameters: {Flags: {Type: 'List<Boolean>'}}\nResources: {A: {Type: T, Description: a}}",
    );
}

#[test]
fn a_custom_resources_property_may_be_no_value_but_not_null() {
    let found = flaws(
        "Resources:
  A:
    Type: Custom::Thing
    Properties:
      ServiceToken: token
      Port: !Ref AWS::NoValue
      Name:
      Tags: [{Key: a, Value: null}]",
    );
    let rule =
        "CloudFormation refuses an empty or null value; remove it, or give !Ref AWS::NoValue";
    assert_eq!(found, [format!("7: {rule}"), format!("8: {rule}")]);
}
