AWSTemplateFormatVersion: "2010-09-09"
Description: Longhaul's alarms and dashboard

# Nested in ../template.yaml, which describes the parameters.
Parameters:
  Deployment: {Type: String}
  AlarmTopicArn: {Type: String}

Conditions:
  HasAlarmTopic: !Not [!Equals [!Ref AlarmTopicArn, ""]]

# docs/runbook.md has an entry for each alarm.
Resources:
  AbandonedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Deployment}-Abandoned
      AlarmDescription: Work that went on after its verdict failed, so a resource may need a person.
      Namespace: Longhaul
      MetricName: Abandoned
      Dimensions: [{Name: Deployment, Value: !Ref Deployment}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], []]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], []]

  TroubleAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Deployment}-Trouble
      AlarmDescription: Calls to Longhaul's own services have kept failing for 15 minutes.
      Namespace: Longhaul
      MetricName: Trouble
      Dimensions: [{Name: Deployment, Value: !Ref Deployment}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], []]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], []]

  StallingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Deployment}-Stalling
      AlarmDescription: Sweep has kept reviving operations for 15 minutes.
      Namespace: Longhaul
      MetricName: Revived
      Dimensions: [{Name: Deployment, Value: !Ref Deployment}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], []]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], []]

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Deployment}-DeadLetters
      AlarmDescription: A message failed five times.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !Sub "${Deployment}-dead-letters"}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], []]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], []]

  DeadEventsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Deployment}-DeadEvents
      AlarmDescription: Intake could not take an event in ten tries. It waits to be redriven.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !Sub "${Deployment}-dead-events"}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], []]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], []]

  RequestsDroppedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Deployment}-RequestsDropped
      AlarmDescription: Lambda gave up on a request, which may never be answered.
      Namespace: AWS/Lambda
      MetricName: AsyncEventsDropped
      Dimensions: [{Name: FunctionName, Value: !Sub "${Deployment}-intake"}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], []]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], []]

  EventsUndeliveredAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Deployment}-EventsUndelivered
      AlarmDescription: EventBridge could not put a request in the events queue.
      Namespace: AWS/Events
      MetricName: FailedInvocations
      Dimensions:
        - {Name: EventBusName, Value: !Ref Deployment}
        - {Name: RuleName, Value: !Sub "${Deployment}-requests"}
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], []]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], []]

  SweepStoppedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Deployment}-SweepStopped
      AlarmDescription: Sweep has not run, or has failed every time, for 10 minutes.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Sub "${Deployment}-sweep"}]
      Statistic: Minimum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], []]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], []]

  # It spells the ARNs out for the same reason as the outputs of permissions.yaml.
  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardName: !Sub ${Deployment}-${AWS::Region}
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "alarm", "width": 24, "height": 3, "properties": {"title": "Alarms", "alarms": [
            "arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:${AbandonedAlarm}",
            "arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:${TroubleAlarm}",
            "arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:${StallingAlarm}",
            "arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:${DeadLettersAlarm}",
            "arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:${DeadEventsAlarm}",
            "arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:${RequestsDroppedAlarm}",
            "arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:${EventsUndeliveredAlarm}",
            "arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:${SweepStoppedAlarm}"]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Requests and verdicts", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["Longhaul", "Requests", "Deployment", "${Deployment}"],
              [".", "Succeeded", ".", "."], [".", "Failed", ".", "."]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Seconds to a verdict", "region": "${AWS::Region}", "stat": "p50", "metrics": [
              ["Longhaul", "TimeToVerdict", "Deployment", "${Deployment}"], ["...", {"stat": "Maximum"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Trouble and drift", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["Longhaul", "Trouble", "Deployment", "${Deployment}"],
              [".", "Revived", ".", "."], [".", "Abandoned", ".", "."], [".", "Drifted", ".", "."]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Function errors", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["AWS/Lambda", "Errors", "FunctionName", "${Deployment}-intake"],
              ["...", "${Deployment}-create"], ["...", "${Deployment}-update"], ["...", "${Deployment}-delete"],
              ["...", "${Deployment}-poll"], ["...", "${Deployment}-sweep"]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Messages waiting for a function", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${Deployment}-create"],
              ["...", "${Deployment}-update"], ["...", "${Deployment}-delete"],
              ["...", "${Deployment}-poll"], ["...", "${Deployment}-dead-letters"],
              ["...", "${Deployment}-events"], ["...", "${Deployment}-dead-events"]]}},
          {"type": "log", "width": 24, "height": 8, "properties": {
            "title": "Warnings and errors", "region": "${AWS::Region}", "view": "table",
            "query": "SOURCE '/longhaul/${Deployment}' | filter level in ['WARN', 'ERROR'] | fields @timestamp, event, name, physical_id, operation, reason, error | sort @timestamp desc | limit 50"}}
        ]}
