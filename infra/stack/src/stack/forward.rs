//! Creating and updating a stack.

use longhaul_protocol::cloudformation::RequestType;

use super::exchange::{Settled, status};
use super::removal::Tries;
use super::{Deployed, Ending, Options, Progress, Provider, Stack};
use crate::Template;
use crate::evaluate::Evaluator;

impl<P: Provider> Stack<P> {
    pub async fn create(&mut self, template: &Template, options: Options) -> Ending {
        match self.attempt("CREATE_IN_PROGRESS", template, options).await {
            Ok(()) => self.end_stable("CREATE_COMPLETE", Ending::Complete),
            Err(reason) => self.fail("CREATE_FAILED", &reason, options).await,
        }
    }

    pub async fn update(&mut self, template: &Template, options: Options) -> Ending {
        if let Err(reason) = self.attempt("UPDATE_IN_PROGRESS", template, options).await {
            return self.fail("UPDATE_FAILED", &reason, options).await;
        }
        self.resources.retain(|id, _| template.resources.contains_key(id));
        for (id, old) in self.earlier.iter_mut().flatten() {
            old.policy =
                template.resources.get(id).map_or(old.policy, |new| new.update_replace_policy);
        }
        self.clean_up("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS").await;
        self.end_stable("UPDATE_COMPLETE", Ending::Complete)
    }

    async fn attempt(
        &mut self,
        status: &'static str,
        template: &Template,
        options: Options,
    ) -> Result<(), String> {
        self.pause().await;
        self.declared = template.declared();
        self.history.rollback_disabled = options.disable_rollback;
        self.enter(status, "");
        self.remove_failed_creates().await?;
        self.earlier.push(self.resources.clone());
        self.exchange.cancel_after(options.cancel_after);
        let result = self.converge(template, options).await;
        self.exchange.cancel_after(None);
        result
    }

    async fn fail(&mut self, status: &'static str, reason: &str, options: Options) -> Ending {
        if options.disable_rollback {
            self.enter(status, reason);
            return Ending::Halted;
        }
        self.roll_back_because(reason).await
    }

    /// What a halted stack failed to create is deleted before it is tried again.
    async fn remove_failed_creates(&mut self) -> Result<(), String> {
        let mut failed = self.resources.clone();
        failed.retain(|_, resource| resource.progress == Progress::CreateFailed);
        if failed.is_empty() {
            return Ok(());
        }
        if self.remove(failed, Tries::Once).await {
            self.pause().await;
            Ok(())
        } else {
            Err("a resource that failed to create could not be deleted".to_owned())
        }
    }

    /// Creates and updates resources until they match the template or one fails. With rollback
    /// disabled, those that do not depend on the failed one go on.
    async fn converge(&mut self, template: &Template, options: Options) -> Result<(), String> {
        let mut order = template.order();
        let mut failed = Vec::new();
        let goes_on = |failed: &[String]| failed.is_empty() || options.disable_rollback;
        loop {
            while let Some(id) = order.next_ready().filter(|_| goes_on(&failed)) {
                match self.start(template, &id).await {
                    Ok(true) => {}
                    Ok(false) => order.finish(&id),
                    Err(()) => failed.push(id),
                }
            }
            if !goes_on(&failed) {
                self.exchange.cancel(|verb| verb == RequestType::Create);
            }
            let Some(Settled { logical_id, resource, succeeded }) = self.exchange.next().await
            else {
                break;
            };
            self.resources.insert(logical_id.clone(), resource);
            self.publish();
            if succeeded { order.finish(&logical_id) } else { failed.push(logical_id) }
        }
        if !failed.is_empty() {
            return Err(format!("{} failed", failed.join(", ")));
        }
        let mut evaluator = Evaluator::new(&template.scope, Some(&self.resources));
        let outputs = evaluator.outputs();
        if let Some(flaw) = evaluator.flaws.first() {
            return Err(flaw.to_string());
        }
        self.outputs = outputs;
        Ok(())
    }

    /// Whether a request was needed. A failure has been reported.
    async fn start(&mut self, template: &Template, id: &str) -> Result<bool, ()> {
        let declared = template.resources.get(id).ok_or(())?;
        let mut evaluator = Evaluator::new(&template.scope, Some(&self.resources));
        let evaluated = evaluator.properties(id);
        let flaw = evaluator.flaws.first().map(ToString::to_string);
        let old = self.resources.get(id).cloned();
        let new = Deployed {
            resource_type: declared.resource_type.clone(),
            physical_id: old.as_ref().map(|old| old.physical_id.clone()).unwrap_or_default(),
            data: old.as_ref().and_then(|old| old.data.clone()),
            no_echo: old.as_ref().is_some_and(|old| old.no_echo),
            properties: self.provider().properties(&declared.resource_type, &evaluated),
            dependencies: declared.dependencies.clone(),
            policy: declared.deletion_policy,
            progress: Progress::Complete,
        };
        let verb = if old.is_some() { RequestType::Update } else { RequestType::Create };
        if let Some(reason) = flaw.as_deref().or_else(|| forbidden_change(old.as_ref()?, &new)) {
            self.exchange.report(id, &new, &status(verb, "FAILED"), reason);
            return Err(());
        }
        if old.as_ref().is_some_and(|old| old.is_as(&new)) {
            self.resources.insert(id.to_owned(), new);
            return Ok(false);
        }
        self.exchange.send(verb, id, new, old.as_ref()).await;
        Ok(true)
    }
}

impl Deployed {
    /// Whether it needs no Update to become `wanted`.
    pub(super) fn is_as(&self, wanted: &Self) -> bool {
        self.progress == Progress::Complete && self.properties == wanted.properties
    }
}

fn forbidden_change(old: &Deployed, new: &Deployed) -> Option<&'static str> {
    if old.resource_type != new.resource_type {
        Some("CloudFormation does not allow a resource's Type to change")
    } else if old.properties.get("ServiceToken") != new.properties.get("ServiceToken") {
        Some("CloudFormation does not allow a resource's ServiceToken to change")
    } else {
        None
    }
}
