AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Longhaul, which lets stacks and events manage slow resources on AWS, Google Cloud and Azure

Parameters:
  Architecture:
    Description: The functions' processor. Give sam build the same value.
    Type: String
    Default: x86_64
    AllowedValues: [x86_64, arm64]
  DriftIntervalMinutes:
    Description: How often each resource is compared with its properties. 0 turns drift checks off.
    Type: Number
    Default: 360
    MinValue: 0
    MaxValue: 43200
  LogRetentionDays:
    Description: How long logs are kept.
    Type: Number
    Default: 90
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 3653]
  AlarmTopicArn:
    Description: An SNS topic to tell when an alarm starts and ends.
    Type: String
    Default: ""
  AllowLoopbackResponses:
    Description: For emulators only. Lets a response go to a loopback address, and takes requests that no stack or bus sent.
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
  PermissionsBoundary:
    Description: The ARN of a managed policy that bounds each function's role.
    Type: String
    Default: ""

  EventSenders:
    Description: The ARNs of the roles that may put requests on the bus, separated by commas. Wildcards are allowed.
    Type: CommaDelimitedList
    Default: ""
  AdoptableIds:
    Description: The physical ids of the resources that may be adopted, separated by commas. Wildcards are allowed.
    Type: CommaDelimitedList
    Default: ""
  SnapshotArns:
    Description: The Redshift snapshots that may be restored, separated by commas. Wildcards are allowed.
    Type: CommaDelimitedList
    Default: ""
  SecretArns:
    Description: The secrets that properties may refer to, separated by commas. Wildcards are allowed.
    Type: CommaDelimitedList
    Default: ""
  KmsKeyArns:
    Description: Your own KMS keys that encrypt clusters or secrets, separated by commas.
    Type: CommaDelimitedList
    Default: ""
  RedshiftRoleArns:
    Description: The IAM roles that may be attached to clusters, separated by commas. Wildcards are allowed.
    Type: CommaDelimitedList
    Default: ""
  RedshiftEvents:
    Description: Subscribes to Redshift's cluster events, so that the end of a change is noticed sooner.
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]

  GoogleProject:
    Description: The project of a Google resource that names none.
    Type: String
    Default: ""
  GoogleWorkloadIdentityProvider:
    Description: The workload identity provider that trusts the functions' roles.
    Type: String
    Default: ""
    AllowedPattern: ^(projects/[0-9]+/locations/global/workloadIdentityPools/[a-z0-9-]+/providers/[a-z0-9-]+)?$
  GoogleServiceAccount:
    Description: A service account to act as after federation.
    Type: String
    Default: ""
  GoogleKeySecretArn:
    Description: A secret that holds a service account key, in place of federation.
    Type: String
    Default: ""

  AzureTenantId:
    Description: The Microsoft Entra tenant.
    Type: String
    Default: ""
  AzureSubscriptionId:
    Description: The subscription of an Azure resource that names none.
    Type: String
    Default: ""
  AzureClientId:
    Description: The application or managed identity that trusts the functions' roles.
    Type: String
    Default: ""
  AzureDeleteClientId:
    Description: A separate identity for the delete function.
    Type: String
    Default: ""
  AzurePollClientId:
    Description: A separate, read-only identity for the poll function.
    Type: String
    Default: ""
  AzureClientSecretArn:
    Description: A secret that holds the application's client secret, in place of federation.
    Type: String
    Default: ""

Conditions:
  HasEventSenders: !Not [!Equals [!Select [0, !Ref EventSenders], ""]]
  HasRedshiftEvents: !Equals [!Ref RedshiftEvents, "true"]
  HasAzureDeleteClient: !Not [!Equals [!Ref AzureDeleteClientId, ""]]
  HasAzurePollClient: !Not [!Equals [!Ref AzurePollClientId, ""]]

Globals:
  Function:
    CodeUri: ../functions
    Handler: bootstrap
    Runtime: provided.al2023
    Architectures: [!Ref Architecture]
    MemorySize: 256
    # The engine's lease is twice this, so a worker whose lease has run out is dead.
    Timeout: 30
    # Lambda would cut a chain of polls after 16 hops. Deadlines bound it instead.
    RecursiveLoop: Allow
    LoggingConfig:
      LogGroup: !Ref Logs
    Environment:
      Variables:
        LONGHAUL_DEPLOYMENT: !Ref AWS::StackName
        # Part of the mark on resources that events own, so it must never change.
        LONGHAUL_IDENTITY: !Sub ${AWS::AccountId}/${AWS::Region}/${AWS::StackName}
        LONGHAUL_TABLE: !Ref Table
        LONGHAUL_CREATE_QUEUE: !Ref CreateQueue
        LONGHAUL_UPDATE_QUEUE: !Ref UpdateQueue
        LONGHAUL_DELETE_QUEUE: !Ref DeleteQueue
        LONGHAUL_POLL_QUEUE: !Ref PollQueue
        LONGHAUL_EVENT_QUEUE_ARN: !GetAtt EventQueue.Arn
        LONGHAUL_KEY: !GetAtt Key.Arn
        LONGHAUL_BUS: !Ref Bus
        LONGHAUL_URL_SUFFIX: !Ref AWS::URLSuffix
        LONGHAUL_ALLOW_LOOPBACK: !Ref AllowLoopbackResponses
        LONGHAUL_DRIFT_INTERVAL_MINUTES: !Ref DriftIntervalMinutes
        # The bus tells senders apart, and Lambda has only 4 KB for all of these.
        LONGHAUL_EVENT_SENDERS: !If [HasEventSenders, "*", ""]
        LONGHAUL_ADOPTABLE_IDS: !Join [",", !Ref AdoptableIds]
        LONGHAUL_SNAPSHOT_ARNS: !Join [",", !Ref SnapshotArns]
        LONGHAUL_SECRET_ARNS: !Join [",", !Ref SecretArns]
        LONGHAUL_KMS_KEY_ARNS: !Join [",", !Ref KmsKeyArns]
        LONGHAUL_REDSHIFT_ROLE_ARNS: !Join [",", !Ref RedshiftRoleArns]
        LONGHAUL_GOOGLE_PROJECT: !Ref GoogleProject
        LONGHAUL_GOOGLE_PROVIDER: !Ref GoogleWorkloadIdentityProvider
        LONGHAUL_GOOGLE_SERVICE_ACCOUNT: !Ref GoogleServiceAccount
        LONGHAUL_GOOGLE_KEY_SECRET_ARN: !Ref GoogleKeySecretArn
        LONGHAUL_AZURE_TENANT_ID: !Ref AzureTenantId
        LONGHAUL_AZURE_SUBSCRIPTION_ID: !Ref AzureSubscriptionId
        LONGHAUL_AZURE_CLIENT_ID: !Ref AzureClientId
        LONGHAUL_AZURE_CLIENT_SECRET_ARN: !Ref AzureClientSecretArn
        # Never set in a deployment. An env file for `sam local` can set only what is declared.
        AWS_ENDPOINT_URL: !Ref AWS::NoValue
        AWS_ENDPOINT_URL_REDSHIFT: !Ref AWS::NoValue

Resources:
  # State and transport

  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Ref AWS::StackName
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
        - {AttributeName: due_group, AttributeType: S}
        - {AttributeName: due_at, AttributeType: "N"}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      GlobalSecondaryIndexes:
        - IndexName: due
          KeySchema:
            - {AttributeName: due_group, KeyType: HASH}
            - {AttributeName: due_at, KeyType: RANGE}
          Projection: {ProjectionType: KEYS_ONLY}
      TimeToLiveSpecification: {AttributeName: expires_at, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}

  Key:
    Type: AWS::KMS::Key
    Properties:
      Description: !Sub Seals response URLs and secret properties for ${AWS::StackName}
      EnableKeyRotation: true
      KeyPolicy:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:root"}
            Action: kms:*
            Resource: "*"

  KeyAlias:
    Type: AWS::KMS::Alias
    Properties:
      AliasName: !Sub alias/${AWS::StackName}
      TargetKeyId: !Ref Key

  Bus:
    Type: AWS::Events::EventBus
    Properties:
      Name: !Ref AWS::StackName
      # A denial binds even a role that may put events on every bus. Each holds if a key is missing.
      Policy:
        Version: "2012-10-17"
        Statement:
          - Sid: OnlyLonghaulAndEventSenders
            Effect: Deny
            Principal: "*"
            Action: events:PutEvents
            Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${AWS::StackName}
            Condition:
              ArnNotLike:
                aws:PrincipalArn: !Split
                  - ","
                  - !If
                    - HasEventSenders
                    - !Join [",", [!GetAtt Permissions.Outputs.RoleArns, !Join [",", !Ref EventSenders]]]
                    - !GetAtt Permissions.Outputs.RoleArns
          - Sid: OthersSendOnlyRequests
            Effect: Deny
            Principal: "*"
            Action: events:PutEvents
            Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${AWS::StackName}
            Condition:
              ArnNotLike: {aws:PrincipalArn: !Split [",", !GetAtt Permissions.Outputs.RoleArns]}
              ForAnyValue:StringNotEquals:
                events:detail-type: [Longhaul Apply, Longhaul Delete, Longhaul Action]
          - Sid: OthersSendNoUnknownType
            Effect: Deny
            Principal: "*"
            Action: events:PutEvents
            Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${AWS::StackName}
            Condition:
              ArnNotLike: {aws:PrincipalArn: !Split [",", !GetAtt Permissions.Outputs.RoleArns]}
              "Null": {events:detail-type: "true"}

  # Under another logical id, an upgrade would fail on the rule's name.
  IntakeFunctionRequests:
    Type: AWS::Events::Rule
    DependsOn: EventQueuePolicy
    Properties:
      Name: !Sub ${AWS::StackName}-requests
      EventBusName: !Ref Bus
      EventPattern:
        detail-type: [Longhaul Apply, Longhaul Delete, Longhaul Action]
      Targets:
        - {Id: events, Arn: !GetAtt EventQueue.Arn}

  # Both are encrypted, because a mistaken event can hold a secret.
  EventQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-events
      SqsManagedSseEnabled: true
      VisibilityTimeout: 180
      # Tries for 27 minutes, to outlast an outage of the table.
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadEventQueue.Arn, maxReceiveCount: 10}

  DeadEventQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-dead-events
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  EventQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref EventQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt EventQueue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/${AWS::StackName}/${AWS::StackName}-requests

  DeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-dead-letters
      MessageRetentionPeriod: 1209600

  CreateQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-create
      VisibilityTimeout: 180
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5}

  UpdateQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-update
      VisibilityTimeout: 180
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5}

  DeleteQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-delete
      VisibilityTimeout: 180
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5}

  PollQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-poll
      VisibilityTimeout: 180
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5}

  Logs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /longhaul/${AWS::StackName}
      RetentionInDays: !Ref LogRetentionDays

  HintTopic:
    Type: AWS::SNS::Topic
    Properties:
      TopicName: !Sub ${AWS::StackName}-hints

  HintTopicPolicy:
    Type: AWS::SNS::TopicPolicy
    Properties:
      Topics: [!Ref HintTopic]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: redshift.amazonaws.com}
            Action: sns:Publish
            Resource: !Ref HintTopic
            Condition:
              StringEquals: {aws:SourceAccount: !Ref AWS::AccountId}

  RedshiftEventSubscription:
    Type: AWS::Redshift::EventSubscription
    Condition: HasRedshiftEvents
    DependsOn: HintTopicPolicy
    Properties:
      SubscriptionName: !Sub ${AWS::StackName}-hints
      SnsTopicArn: !Ref HintTopic
      SourceType: cluster
      Enabled: true

  # Functions

  # A stack's raw request holds secrets, so intake has no queue for failed invocations.
  IntakeFunction:
    Type: AWS::Serverless::Function
    # In an upgrade, events must go to the queue before intake stops taking them from the rule.
    DependsOn: IntakeFunctionRequests
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: intake}}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-intake
      Description: Validates, records and queues requests from stacks and events
      Role: !GetAtt Permissions.Outputs.IntakeRoleArn

  # Intake takes events only under this name, which permission to invoke the function does not cover.
  EventAlias:
    Type: AWS::Lambda::Alias
    Properties:
      Name: events
      FunctionName: !Ref IntakeFunction
      FunctionVersion: $LATEST

  EventMapping:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      EventSourceArn: !GetAtt EventQueue.Arn
      FunctionName: !Ref EventAlias
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]

  CreateFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: create}}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-create
      Description: Makes the call that creates a resource
      Role: !GetAtt Permissions.Outputs.CreateRoleArn
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt CreateQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]

  UpdateFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: update}}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-update
      Description: Makes one call that changes a resource
      Role: !GetAtt Permissions.Outputs.UpdateRoleArn
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt UpdateQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]

  DeleteFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: delete}}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-delete
      Description: Makes the call that deletes a resource
      Role: !GetAtt Permissions.Outputs.DeleteRoleArn
      Environment:
        Variables:
          LONGHAUL_AZURE_CLIENT_ID: !If [HasAzureDeleteClient, !Ref AzureDeleteClientId, !Ref AzureClientId]
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt DeleteQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]

  PollFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: poll}}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-poll
      Description: Looks at a resource once
      Role: !GetAtt Permissions.Outputs.PollRoleArn
      MemorySize: 128
      Environment:
        Variables:
          LONGHAUL_AZURE_CLIENT_ID: !If [HasAzurePollClient, !Ref AzurePollClientId, !Ref AzureClientId]
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt PollQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
        Hints:
          Type: SNS
          Properties:
            Topic: !Ref HintTopic

  SweepFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: sweep}}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-sweep
      Description: Revives stalled operations, enforces deadlines and queues drift checks
      Role: !GetAtt Permissions.Outputs.SweepRoleArn
      Events:
        EachMinute:
          Type: Schedule
          Properties:
            Schedule: rate(1 minute)

  Permissions:
    Type: AWS::Serverless::Application
    Properties:
      Location: nested/permissions.yaml
      Parameters:
        Deployment: !Ref AWS::StackName
        TableArn: !GetAtt Table.Arn
        KeyArn: !GetAtt Key.Arn
        LogsArn: !GetAtt Logs.Arn
        CreateQueueArn: !GetAtt CreateQueue.Arn
        UpdateQueueArn: !GetAtt UpdateQueue.Arn
        DeleteQueueArn: !GetAtt DeleteQueue.Arn
        PollQueueArn: !GetAtt PollQueue.Arn
        EventQueueArn: !GetAtt EventQueue.Arn
        DeadEventQueueArn: !GetAtt DeadEventQueue.Arn
        PermissionsBoundary: !Ref PermissionsBoundary
        GoogleKeySecretArn: !Ref GoogleKeySecretArn
        AzureClientId: !Ref AzureClientId
        AzureClientSecretArn: !Ref AzureClientSecretArn
        AdoptableIds: !Join [",", !Ref AdoptableIds]
        SnapshotArns: !Join [",", !Ref SnapshotArns]
        SecretArns: !Join [",", !Ref SecretArns]
        KmsKeyArns: !Join [",", !Ref KmsKeyArns]
        RedshiftRoleArns: !Join [",", !Ref RedshiftRoleArns]

  Monitoring:
    Type: AWS::Serverless::Application
    # Otherwise the alarm on sweep could go off before sweep exists.
    DependsOn: SweepFunctionEachMinutePermission
    Properties:
      Location: nested/monitoring.yaml
      Parameters:
        Deployment: !Ref AWS::StackName
        AlarmTopicArn: !Ref AlarmTopicArn

  # Depends on everything, so it is deleted first. Sweep refuses that while resources are managed.
  RemovalGuard:
    Type: Custom::LonghaulRemovalGuard
    DependsOn:
      - EventMapping
      - CreateFunctionQueue
      - UpdateFunctionQueue
      - DeleteFunctionQueue
      - PollFunctionQueue
      - PollFunctionHints
      - PollFunctionHintsPermission
      - HintTopicPolicy
      - KeyAlias
      - Monitoring
    Properties:
      ServiceToken: !GetAtt SweepFunction.Arn
      ServiceTimeout: "300"

Outputs:
  ServiceToken:
    Description: The ServiceToken of every Longhaul resource
    Value: !GetAtt IntakeFunction.Arn
    Export: {Name: !Sub "${AWS::StackName}-ServiceToken"}
  BusArn:
    Description: The bus that takes requests and carries outcomes
    Value: !GetAtt Bus.Arn
    Export: {Name: !Sub "${AWS::StackName}-BusArn"}
  DeployerPolicyArn:
    Description: The managed policy for a role that deploys stacks with Longhaul resources
    Value: !GetAtt Permissions.Outputs.DeployerPolicyArn
    Export: {Name: !Sub "${AWS::StackName}-DeployerPolicyArn"}
  OperatorPolicyArn:
    Description: The managed policy for a person on call
    Value: !GetAtt Permissions.Outputs.OperatorPolicyArn
    Export: {Name: !Sub "${AWS::StackName}-OperatorPolicyArn"}
  EventQueueUrl:
    Description: The queue that takes the bus's requests and the operators' commands
    Value: !Ref EventQueue
  DeadEventQueueArn:
    Description: The queue of events that intake could not take, which can be redriven
    Value: !GetAtt DeadEventQueue.Arn
  BusName:
    Value: !Ref Bus
  TableName:
    Value: !Ref Table
  LogGroupName:
    Value: !Ref Logs
  CreateRoleArn:
    Value: !GetAtt Permissions.Outputs.CreateRoleArn
  UpdateRoleArn:
    Value: !GetAtt Permissions.Outputs.UpdateRoleArn
  DeleteRoleArn:
    Value: !GetAtt Permissions.Outputs.DeleteRoleArn
  PollRoleArn:
    Value: !GetAtt Permissions.Outputs.PollRoleArn
