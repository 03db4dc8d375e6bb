AWSTemplateFormatVersion: "2010-09-09"
Description: Pauses a warehouse every night and resumes it on weekday mornings.

Parameters:
  Cluster:
    Description: The identifier of a cluster that Longhaul manages, for a stack or for events.
    Type: String
    Default: sales
  PauseAt:
    Type: String
    Default: cron(0 20 * * ? *)
  ResumeAt:
    Type: String
    Default: cron(0 7 ? * MON-FRI *)
  TimeZone:
    Type: String
    Default: Europe/Amsterdam

Resources:
  Pause:
    Type: AWS::Scheduler::Schedule
    Properties:
      ScheduleExpression: !Ref PauseAt
      ScheduleExpressionTimezone: !Ref TimeZone
      FlexibleTimeWindow: {Mode: "OFF"}
      Target:
        Arn: !ImportValue longhaul-BusArn
        RoleArn: !GetAtt SchedulerRole.Arn
        EventBridgeParameters: {Source: nightly-pause, DetailType: Longhaul Action}
        Input: !Sub '{"PhysicalResourceId": "${Cluster}", "Action": "Pause"}'

  Resume:
    Type: AWS::Scheduler::Schedule
    Properties:
      ScheduleExpression: !Ref ResumeAt
      ScheduleExpressionTimezone: !Ref TimeZone
      FlexibleTimeWindow: {Mode: "OFF"}
      Target:
        Arn: !ImportValue longhaul-BusArn
        RoleArn: !GetAtt SchedulerRole.Arn
        EventBridgeParameters: {Source: nightly-pause, DetailType: Longhaul Action}
        Input: !Sub '{"PhysicalResourceId": "${Cluster}", "Action": "Resume"}'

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
                    events:detail-type: Longhaul Action

Outputs:
  SenderRoleArn:
    Description: Add this to Longhaul's parameter EventSenders, or the bus refuses the events.
    Value: !GetAtt SchedulerRole.Arn
