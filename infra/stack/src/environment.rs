/// Where a stack is imagined to be.
#[derive(Clone, Debug)]
pub struct Environment {
    pub stack_name: String,
    pub region: String,
    pub account: String,
    /// Tells apart stacks that have had the same name.
    pub serial: u32,
}

impl Environment {
    pub fn stack_id(&self) -> String {
        let Self { stack_name, region, account, serial } = self;
        format!(
            "arn:aws:cloudformation:{region}:{account}:stack/{stack_name}/{serial:08x}-0000-4000-8000-000000000000"
        )
    }

    /// Whether a text holds the imagined stack's name, region or account.
    pub(crate) fn shows_in(&self, text: &str) -> bool {
        [&self.stack_name, &self.region, &self.account].iter().any(|part| text.contains(*part))
    }

    pub(crate) fn pseudo_parameter(&self, name: &str) -> Option<String> {
        Some(match name {
            "AWS::AccountId" => self.account.clone(),
            "AWS::Partition" => "aws".into(),
            "AWS::Region" => self.region.clone(),
            "AWS::StackId" => self.stack_id(),
            "AWS::StackName" => self.stack_name.clone(),
            "AWS::URLSuffix" => "amazonaws.com".into(),
            _ => return None,
        })
    }
}

impl Default for Environment {
    fn default() -> Self {
        Self {
            stack_name: "rehearsal".into(),
            region: "us-east-1".into(),
            account: "123456789012".into(),
            serial: 0,
        }
    }
}
