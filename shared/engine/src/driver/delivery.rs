use futures::future::join_all;

use super::Engine;
use crate::core::Delivery;
use crate::ports::{PortError, Purpose};
use crate::record::{Content, Notice};
use crate::store::Stored;

impl Engine {
    /// Delivers leased notices and records how that went. If it cannot, they are delivered again.
    pub(super) async fn deliver(&self, stored: Stored, notices: Vec<Notice>) -> Stored {
        if notices.is_empty() {
            return stored;
        }
        let results = join_all(notices.iter().map(|notice| self.send(notice))).await;
        let deliveries: Vec<_> = notices
            .iter()
            .zip(results)
            .map(|(notice, result)| Delivery { number: notice.number, result })
            .collect();
        let settle = async |stored: &Stored| {
            let mut turn = self.turn(stored);
            deliveries.iter().for_each(|delivery| turn.settle_delivery(delivery));
            self.commit((stored, None), turn, Vec::new()).await
        };
        self.despite_conflicts(stored.clone(), settle).await.map_or(stored, |(settled, _)| settled)
    }

    async fn send(&self, notice: &Notice) -> Result<(), PortError> {
        match &notice.content.content {
            Content::Event(event) => self.ports.bus.publish(event).await,
            Content::Response { url, body } => {
                let url = self.ports.vault.open(&notice.operation, Purpose::ResponseUrl, url).await;
                // A key's policy can be mended in time, unlike a URL.
                let url = url.map_err(|error| PortError::Unavailable(error.to_string()))?;
                self.ports.responder.put(&url, body.clone()).await
            }
        }
    }
}
