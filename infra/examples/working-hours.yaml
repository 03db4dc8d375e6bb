AWSTemplateFormatVersion: "2010-09-09"
Description: A Dataproc cluster that exists only between two events on each weekday.

Parameters:
  Project:
    Type: String
    Default: my-project
  OpenAt:
    Type: String
    Default: cron(0 7 ? * MON-FRI *)
  CloseAt:
    Type: String
    Default: cron(0 19 ? * MON-FRI *)
  TimeZone:
    Type: String
    Default: Europe/Amsterdam

# The events own the cluster, so deleting this stack between the two leaves it running.
Resources:
  Open:
    Type: AWS::Scheduler::Schedule
    Properties:
      ScheduleExpression: !Ref OpenAt
      ScheduleExpressionTimezone: !Ref TimeZone
      FlexibleTimeWindow: {Mode: "OFF"}
      Target:
        Arn: !ImportValue longhaul-BusArn
        RoleArn: !GetAtt SchedulerRole.Arn
        EventBridgeParameters: {Source: working-hours, DetailType: Longhaul Apply}
        Input: !Sub |
          {
            "Key": "daytime-spark",
            "Type": "Custom::DataprocCluster",
            "Properties": {
              "Name": "daytime-spark",
              "Project": "${Project}",
              "Region": "europe-west4",
              "ClusterConfig": {"WorkerConfig": {"NumInstances": 2}}
            }
          }

  Close:
    Type: AWS::Scheduler::Schedule
    Properties:
      ScheduleExpression: !Ref CloseAt
      ScheduleExpressionTimezone: !Ref TimeZone
      FlexibleTimeWindow: {Mode: "OFF"}
      Target:
        Arn: !ImportValue longhaul-BusArn
        RoleArn: !GetAtt SchedulerRole.Arn
        EventBridgeParameters: {Source: working-hours, DetailType: Longhaul Delete}
        Input: '{"Key": "daytime-spark"}'

  SchedulerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: scheduler.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: send-requests
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: events:PutEvents
                Resource: !ImportValue longhaul-BusArn
                Condition:
                  StringEquals:
                    events:detail-type: [Longhaul Apply, Longhaul Delete]

Outputs:
  SenderRoleArn:
    Description: Add this to Longhaul's parameter EventSenders, or the bus refuses the events.
    Value: !GetAtt SchedulerRole.Arn
