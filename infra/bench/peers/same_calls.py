"""The three calls of a Longhaul poll that finds its cluster still busy."""

import json
import os
from typing import Any

import boto3

dynamodb, redshift, sqs = map(boto3.client, ("dynamodb", "redshift", "sqs"))
TABLE, QUEUE = os.environ["LONGHAUL_TABLE"], os.environ["LONGHAUL_POLL_QUEUE"]


def handler(event: dict[str, Any], _context: object) -> None:
    body = event["Records"][0]["body"]
    key = {"pk": {"S": f"owner#{json.loads(body)['owner']}"}, "sk": {"S": "record"}}
    item = dynamodb.get_item(TableName=TABLE, Key=key, ConsistentRead=True)["Item"]
    record = json.loads(item["body"]["S"])
    lane = record["lanes"][0]
    clusters = redshift.describe_clusters(ClusterIdentifier=lane["id"])["Clusters"]
    if clusters[0]["ClusterStatus"] != lane["sighting"]["status"]:
        raise RuntimeError("the cluster has changed")
    sqs.send_message(QueueUrl=QUEUE, MessageBody=body, DelaySeconds=5)
