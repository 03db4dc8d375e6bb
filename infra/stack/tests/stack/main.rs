#![cfg(test)]

mod arbitrary;
mod functions;
mod lifecycle;
mod limits;
mod reading;
mod transforms;

use longhaul_stack::{Flaw, Inputs, Node, Template};

fn read(text: &str, parameters: &[(&str, &str)]) -> (Template, Vec<Flaw>) {
    let parameters =
        parameters.iter().map(|(key, value)| ((*key).into(), (*value).into())).collect();
    Template::read(Node::parse(text).unwrap(), &Inputs { parameters, ..Inputs::default() })
}

fn template(text: &str) -> Template {
    let (template, flaws) = read(text, &[]);
    assert_eq!(flaws, []);
    template
}

/// Each as "line: message", in the file's order.
fn flaws(text: &str) -> Vec<String> {
    let mut flaws = match Node::parse(text) {
        Ok(root) => Template::read(root, &Inputs::default()).1,
        Err(flaw) => vec![flaw],
    };
    flaws.sort();
    flaws.iter().map(|flaw| format!("{}: {}", flaw.at.line, flaw.message)).collect()
}
