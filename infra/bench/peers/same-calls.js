// The three calls of a Longhaul poll that finds its cluster still busy.
import { DynamoDBClient, GetItemCommand } from "@aws-sdk/client-dynamodb";
import { DescribeClustersCommand, RedshiftClient } from "@aws-sdk/client-redshift";
import { SQSClient, SendMessageCommand } from "@aws-sdk/client-sqs";

const [dynamodb, redshift, sqs] = [new DynamoDBClient(), new RedshiftClient(), new SQSClient()];
const { LONGHAUL_TABLE: TableName, LONGHAUL_POLL_QUEUE: QueueUrl } = process.env;

export async function handler({ Records: [{ body }] }) {
  const Key = { pk: { S: `owner#${JSON.parse(body).owner}` }, sk: { S: "record" } };
  const { Item } = await dynamodb.send(new GetItemCommand({ TableName, Key, ConsistentRead: true }));
  const record = JSON.parse(Item.body.S);
  const [lane] = record.lanes;
  const { Clusters } = await redshift.send(new DescribeClustersCommand({ ClusterIdentifier: lane.id }));
  if (Clusters[0].ClusterStatus !== lane.sighting.status) throw new Error("the cluster has changed");
  await sqs.send(new SendMessageCommand({ QueueUrl, MessageBody: body, DelaySeconds: 5 }));
}
