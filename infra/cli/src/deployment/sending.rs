//! Asks, puts commands in the deployment's queue, and follows them to their receipts.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use longhaul_engine::status::{Holdings, Inventory};
use longhaul_engine::{Mark, OperationId, OperatorCommand, Receipt};
use serde_json::Value;

use super::watch::Watcher;
use super::{Connection, cause};
use crate::failure::{Failure, Outcome};
use crate::output;

const AT_ONCE: usize = 8;
/// Long enough for the queue to deliver a command a second time.
const TAKEN_WITHIN: Duration = Duration::from_mins(5);

#[derive(clap::Args)]
pub struct Consent {
    /// Do not ask before acting
    #[arg(long, short)]
    yes: bool,
}

impl Consent {
    pub const GIVEN: Self = Self { yes: true };

    fn obtain(&self) -> Outcome {
        if self.yes {
            return Ok(());
        }
        if !io::stdin().is_terminal() {
            let why = "nothing was sent, because there is no terminal to ask on; give --yes";
            return Err(Failure::Usage(why.to_owned()));
        }
        output::progress("Go on? [y/N]");
        let answer = io::stdin().lines().next().transpose().map_err(Failure::new)?;
        match answer.unwrap_or_default().trim().to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            _ => Err(Failure::new("not confirmed; nothing was sent")),
        }
    }
}

impl Connection {
    /// `intent` says what the commands will do, and is printable. The receipts are in their order.
    pub async fn carry_out(
        &self,
        intent: &str,
        consent: &Consent,
        commands: &[(Mark, OperatorCommand)],
    ) -> Outcome<Vec<Receipt>> {
        let url = self.event_queue_url.as_ref().ok_or_else(|| {
            Failure::new(format!(
                "the stack {} has no EventQueueUrl output; upgrade it to take commands",
                self.stack_name
            ))
        })?;
        output::progress(intent);
        consent.obtain()?;
        let client = aws_sdk_sqs::Client::new(&self.aws);
        let send = async |envelope: Value| {
            let request = client.send_message().queue_url(url).message_body(envelope.to_string());
            request.send().await.map(drop).map_err(|error| {
                Failure::new(format!(
                    "cannot send the command, which needs the operators' policy: {}",
                    cause(&error)
                ))
            })
        };
        send_and_follow(&self.inventory, commands, send).await
    }
}

pub(super) async fn send_and_follow(
    inventory: &Inventory,
    commands: &[(Mark, OperatorCommand)],
    send: impl AsyncFn(Value) -> Outcome,
) -> Outcome<Vec<Receipt>> {
    let sends = commands.iter().map(async |(mark, command)| {
        let id = format!("command-{:032x}", fastrand::u128(..));
        send(command.envelope(&id, Timestamp::now())).await?;
        Outcome::Ok((mark, Inventory::operation_of(mark, &id)))
    });
    let sent: Vec<_> = futures::stream::iter(sends).buffered(AT_ONCE).try_collect().await?;
    let (mut watcher, sent_at) = (Watcher::new(), Instant::now());
    let mut receipts = Vec::new();
    for (mark, operation) in sent {
        receipts.push(follow(inventory, &mut watcher, (mark, &operation), sent_at).await?);
    }
    Ok(receipts)
}

async fn follow(
    inventory: &Inventory,
    watcher: &mut Watcher,
    (mark, operation): (&Mark, &OperationId),
    sent_at: Instant,
) -> Outcome<Receipt> {
    let lost_sight =
        |error| Failure::new(format!("the command was sent, but cannot be followed: {error}"));
    loop {
        // In this order, so that it cannot slip from the one to the other unseen.
        let holdings = inventory.holdings(mark).await.map_err(lost_sight)?;
        if let Some(receipt) = inventory.receipt(mark, operation).await.map_err(lost_sight)? {
            return Ok(receipt);
        }
        let is_taken = holdings.as_ref().is_some_and(|holdings| has(holdings, operation));
        if !is_taken && sent_at.elapsed() > TAKEN_WITHIN {
            return Err(Failure::new(
                "Longhaul has not taken the command from its queue, and still may for an hour; look \
                 for `trouble` in its log",
            ));
        }
        watcher.show(holdings.as_slice()).await;
    }
}

fn has(holdings: &Holdings, operation: &OperationId) -> bool {
    let mut all = holdings.resources.iter().flat_map(|one| one.running.iter().chain(&one.pending));
    all.any(|progress| progress.operation == *operation)
}
