use std::sync::Arc;

use aws_config::SdkConfig;
use longhaul_engine::ports::{Ports, SystemClock};

use crate::bus::EventBus;
use crate::journal::LogJournal;
use crate::queues::SqsQueues;
use crate::responder::HttpResponder;
use crate::secrets::SecretsManager;
use crate::stacks::CloudFormation;
use crate::vault::KmsVault;
use crate::{DynamoTable, Https, QueueUrls};

/// A deployment's own resources.
#[derive(Clone, Debug)]
pub struct Backend {
    pub deployment: String,
    pub table: String,
    pub queues: QueueUrls,
    pub key: String,
    pub bus: String,
}

impl Backend {
    /// Reads the variables that the template gives every function.
    pub fn from_variables<E>(variable: impl Fn(&str) -> Result<String, E>) -> Result<Self, E> {
        Ok(Self {
            deployment: variable("LONGHAUL_DEPLOYMENT")?,
            table: variable("LONGHAUL_TABLE")?,
            queues: QueueUrls {
                create: variable("LONGHAUL_CREATE_QUEUE")?,
                update: variable("LONGHAUL_UPDATE_QUEUE")?,
                delete: variable("LONGHAUL_DELETE_QUEUE")?,
                poll: variable("LONGHAUL_POLL_QUEUE")?,
            },
            key: variable("LONGHAUL_KEY")?,
            bus: variable("LONGHAUL_BUS")?,
        })
    }

    /// Makes no client and no call.
    pub fn ports(self, config: &SdkConfig, https: Https) -> Ports {
        Ports {
            clock: Arc::new(SystemClock),
            table: Arc::new(DynamoTable::new(config, self.table)),
            queues: Arc::new(SqsQueues::new(config, self.queues)),
            vault: Arc::new(KmsVault::new(config, self.key)),
            secrets: Arc::new(SecretsManager::new(config)),
            stacks: Arc::new(CloudFormation::new(config)),
            responder: Arc::new(HttpResponder(https)),
            bus: Arc::new(EventBus::new(config, self.bus)),
            journal: Arc::new(LogJournal { deployment: self.deployment }),
        }
    }
}
