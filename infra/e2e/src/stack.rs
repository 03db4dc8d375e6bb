use std::collections::BTreeMap;

use crate::{Aws, Result, eventually};

/// A stack on ministack. Each change waits for its end, and returns the stack's status.
pub struct Stack {
    aws: Aws,
    /// Its id once it exists, since a deleted stack has no name.
    name: String,
}

impl Stack {
    pub fn new(aws: &Aws, name: &str) -> Self {
        Self { aws: aws.clone(), name: name.to_owned() }
    }

    pub async fn create(&self, template: &str, parameters: &[(&str, &str)]) -> Result<String> {
        self.change("CreateStack", template, parameters).await
    }

    pub async fn update(&self, template: &str, parameters: &[(&str, &str)]) -> Result<String> {
        self.change("UpdateStack", template, parameters).await
    }

    pub async fn delete(&mut self) -> Result<String> {
        self.name = self.id().await?;
        self.ask("DeleteStack").await?;
        self.settled().await
    }

    pub async fn id(&self) -> Result<String> {
        Ok(element(&self.ask("DescribeStacks").await?, "StackId").to_owned())
    }

    pub async fn outputs(&self) -> Result<BTreeMap<String, String>> {
        let description = self.ask("DescribeStacks").await?;
        let outputs = element(&description, "Outputs").split("<member>").skip(1);
        let pair = |xml| (element(xml, "OutputKey").into(), element(xml, "OutputValue").into());
        Ok(outputs.map(pair).collect())
    }

    /// The reasons in its event list, one a line.
    pub async fn reasons(&self) -> Result<String> {
        let events = self.ask("DescribeStackEvents").await?;
        let reasons = events.split("<member>").map(|xml| element(xml, "ResourceStatusReason"));
        Ok(reasons.filter(|reason| !reason.is_empty()).collect::<Vec<_>>().join("\n"))
    }

    async fn change(
        &self,
        action: &str,
        template: &str,
        parameters: &[(&str, &str)],
    ) -> Result<String> {
        let named = parameters.iter().zip(1..).flat_map(|(&(key, value), number)| {
            [("Key", key), ("Value", value)]
                .map(|(part, text)| (format!("Parameters.member.{number}.Parameter{part}"), text))
        });
        let named: Vec<_> = named.collect();
        let mut fields = vec![
            ("StackName", self.name.as_str()),
            ("TemplateBody", template),
            ("Capabilities.member.1", "CAPABILITY_IAM"),
        ];
        fields.extend(named.iter().map(|(name, text)| (name.as_str(), *text)));
        self.aws.query("cloudformation", action, &fields).await?;
        self.settled().await
    }

    async fn settled(&self) -> Result<String> {
        eventually(&format!("the stack {} to settle", self.name), async || {
            let status = element(&self.ask("DescribeStacks").await?, "StackStatus").to_owned();
            Ok((!status.ends_with("IN_PROGRESS")).then_some(status))
        })
        .await
    }

    async fn ask(&self, action: &str) -> Result<String> {
        self.aws.query("cloudformation", action, &[("StackName", &self.name)]).await
    }
}

/// What the first element of this name holds, still escaped.
fn element<'a>(xml: &'a str, name: &str) -> &'a str {
    let inside = || xml.split_once(&format!("<{name}>"))?.1.split_once(&format!("</{name}>"));
    inside().map_or("", |(content, _)| content)
}
