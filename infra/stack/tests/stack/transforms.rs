use crate::{flaws, template};

const LOOPS: &str = "Transform: AWS::LanguageExtensions\n";

#[test]
fn sam_resources_may_name_each_other_and_still_wait_for_custom_resources() {
    let read = template(
        "Transform: AWS::Serverless-2016-10-31
Resources:
  Api: {Type: 'AWS::Serverless::Api', Dropped: a, Properties: {Auth: !GetAtt Job.Arn}}
  Job:
    Type: AWS::Serverless::Function
    Properties: {Events: [!Ref Api, !Ref Bucket], Environment: !Ref Warehouse}
  Bucket: {Type: T, Properties: {Notify: !Ref Job}}
  Warehouse: {Type: 'Custom::Thing', Properties: {ServiceToken: token}}",
    );
    assert_eq!(Vec::from_iter(&read.resources["Job"].dependencies), ["Warehouse"]);
}

#[test]
fn sams_connectors_and_dead_letter_queues_may_be_referred_to() {
    template(
        "Transform: AWS::Serverless-2016-10-31
Resources:
  Job: {Type: 'AWS::Serverless::Function', Properties: {DeadLetterConfig: {QueueLogicalId: Lost}}}
  Inbox: {Type: T, Connectors: {Reads: {}}}
  A: {Type: T, DependsOn: [Lost, InboxReadsPolicy]}",
    );
}

#[test]
fn a_modules_resources_may_be_referred_to() {
    let text = "Resources:
  Net: {Type: 'Shop::Core::Network::MODULE'}
  A: {Type: T, Properties: {X: !Ref NetSubnet, Y: !Ref Net.Vpc, Z: !Ref Other}}";
    assert_eq!(flaws(text), ["3: Other is not a parameter or resource of this template"]);
}

#[test]
fn a_macro_may_give_meaning_to_any_key_or_name() {
    let rest = "Resources:
  A: {Type: T, Copies: 3, Condition: Made, Properties: {X: !FindInMap [a, b, c], Y: !Ref B}}";
    assert!(template(&format!("Transform: Copier\n{rest}")).resources["A"].undecided.is_some());
    assert_eq!(flaws(&format!("{LOOPS}{rest}")).len(), 4);
}

#[test]
fn included_mappings_are_known_only_at_deployment() {
    let read = template(
        "Mappings: {Sizes: {'Fn::Transform': {Name: 'AWS::Include'}}}
Resources: {A: {Type: T, Properties: {X: !FindInMap [Sizes, prod, Nodes]}}}",
    );
    assert!(read.resources["A"].properties.get("X").unwrap().unknown);
}

#[test]
fn a_loop_is_left_out_and_what_it_makes_may_be_referred_to() {
    let read = template(&format!(
        "{LOOPS}Conditions: {{'Fn::ForEach::C': [N, [B], {{'Has${{N}}': !Equals [!Ref N, a]}}]}}
Resources:
  A: {{Type: T, Condition: HasB, Properties: {{X: !Ref B}}}}
  Fn::ForEach::R: [N, [B], {{'${{N}}': {{Type: T}}}}]
Outputs: {{'Fn::ForEach::O': [N, [B], {{'${{N}}': {{Value: a}}}}]}}"
    ));
    assert_eq!(Vec::from_iter(read.resources.keys()), ["A"]);
}

#[test]
fn what_may_hide_a_custom_resource_is_the_only_flaw() {
    for made in [
        "Fn::ForEach::All: [N, [B], {'${N}': {Type: 'Custom::Thing'}}]",
        "Fn::Transform: {Name: 'AWS::Include'}",
    ] {
        let found = flaws(&format!("{LOOPS}Resources:\n  A: {{}}\n  {made}"));
        assert!(found.len() == 1 && found[0].starts_with("4: what Fn::ForEach"), "{found:?}");
    }
}
