AWSTemplateFormatVersion: "2010-09-09"
Description: A role for each of Longhaul's functions, and a policy for each sort of user

# Nested in ../template.yaml, which describes the parameters.
Parameters:
  Deployment: {Type: String}
  TableArn: {Type: String}
  KeyArn: {Type: String}
  LogsArn: {Type: String}
  CreateQueueArn: {Type: String}
  UpdateQueueArn: {Type: String}
  DeleteQueueArn: {Type: String}
  PollQueueArn: {Type: String}
  EventQueueArn: {Type: String}
  DeadEventQueueArn: {Type: String}
  PermissionsBoundary: {Type: String}
  GoogleKeySecretArn: {Type: String}
  AzureClientId: {Type: String}
  AzureClientSecretArn: {Type: String}
  AdoptableIds: {Type: CommaDelimitedList}
  SnapshotArns: {Type: CommaDelimitedList}
  SecretArns: {Type: CommaDelimitedList}
  KmsKeyArns: {Type: CommaDelimitedList}
  RedshiftRoleArns: {Type: CommaDelimitedList}

Conditions:
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundary, ""]]
  HasAdoptableIds: !Not [!Equals [!Select [0, !Ref AdoptableIds], ""]]
  HasSnapshots: !Not [!Equals [!Select [0, !Ref SnapshotArns], ""]]
  MarksClusters: !Or [!Condition HasAdoptableIds, !Condition HasSnapshots]
  HasSecrets: !Not [!Equals [!Select [0, !Ref SecretArns], ""]]
  HasKmsKeys: !Not [!Equals [!Select [0, !Ref KmsKeyArns], ""]]
  HasRedshiftRoles: !Not [!Equals [!Select [0, !Ref RedshiftRoleArns], ""]]
  HasGoogleKey: !Not [!Equals [!Ref GoogleKeySecretArn, ""]]
  HasAzureSecret: !Not [!Equals [!Ref AzureClientSecretArn, ""]]
  HasAzureFederation: !And [!Not [!Equals [!Ref AzureClientId, ""]], !Not [!Condition HasAzureSecret]]

# The IfExists conditions test keys that every such call has on AWS, but that ministack lacks.
Resources:
  EnginePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: What any function needs to record a step, queue the next and deliver a verdict
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:DeleteItem]
            Resource: !Ref TableArn
          - Effect: Allow
            Action: sqs:SendMessage
            Resource: [!Ref CreateQueueArn, !Ref UpdateQueueArn, !Ref DeleteQueueArn, !Ref PollQueueArn]
          - Effect: Allow
            Action: events:PutEvents
            Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${Deployment}
            # A function cannot send itself a request.
            Condition:
              ForAllValues:StringNotEquals:
                events:detail-type: [Longhaul Apply, Longhaul Delete, Longhaul Action]
          - Effect: Allow
            Action: kms:Decrypt
            Resource: !Ref KeyArn
            Condition:
              StringEqualsIfExists: {kms:EncryptionContext:purpose: response-url}
          - Effect: Allow
            Action: [logs:CreateLogStream, logs:PutLogEvents]
            Resource: !Ref LogsArn

  AskStacksPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: What intake and poll need to tell a rollback from an update, and to see a rename
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - cloudformation:DescribeStackEvents
              - cloudformation:DescribeStacks
              - cloudformation:GetTemplate
              - cloudformation:ListStackResources
            Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/*

  LookPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: What create, update, delete and poll need to look at a resource
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - redshift:DescribeClusters
              - redshift:DescribeClusterSnapshots
              - redshift:DescribeLoggingStatus
              - redshift:DescribeNodeConfigurationOptions
              - redshift:GetResourcePolicy
            Resource: "*"
          - !If
            - HasGoogleKey
            - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !Ref GoogleKeySecretArn}
            - !Ref AWS::NoValue
          - !If
            - HasAzureSecret
            - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !Ref AzureClientSecretArn}
            - !Ref AWS::NoValue
          - !If
            - HasKmsKeys
            - Effect: Allow
              Action: kms:Decrypt
              Resource: !Ref KmsKeyArns
              Condition:
                StringEquals: {kms:ViaService: !Sub "secretsmanager.${AWS::Region}.amazonaws.com"}
            - !Ref AWS::NoValue
          - !If
            - HasAzureFederation
            - Effect: Allow
              Action: sts:GetWebIdentityToken
              Resource: "*"
              Condition:
                ForAllValues:StringEquals: {sts:IdentityTokenAudience: "api://AzureADTokenExchange"}
                NumericLessThanEqualsIfExists: {sts:DurationSeconds: 300}
                StringEqualsIfExists: {sts:SigningAlgorithm: RS256}
            - !Ref AWS::NoValue

  ConfigurePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: What create and update need to hand secrets, roles, keys and networks to a resource
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: kms:Decrypt
            Resource: !Ref KeyArn
            Condition:
              StringEqualsIfExists: {kms:EncryptionContext:purpose: properties}
          - !If
            - HasSecrets
            - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !Ref SecretArns}
            - !Ref AWS::NoValue
          - !If
            - HasRedshiftRoles
            - Effect: Allow
              Action: iam:PassRole
              Resource: !Ref RedshiftRoleArns
              Condition:
                StringEquals: {iam:PassedToService: redshift.amazonaws.com}
            - !Ref AWS::NoValue
          - !If
            - HasKmsKeys
            - Effect: Allow
              Action:
                - kms:CreateGrant
                - kms:Decrypt
                - kms:DescribeKey
                - kms:Encrypt
                - kms:GenerateDataKey
                - kms:RetireGrant
              Resource: !Ref KmsKeyArns
              Condition:
                StringEquals:
                  kms:ViaService:
                    - !Sub redshift.${AWS::Region}.amazonaws.com
                    - !Sub secretsmanager.${AWS::Region}.amazonaws.com
            - !Ref AWS::NoValue
          # Redshift may look up a default key, which no parameter names.
          - Effect: Allow
            Action: kms:DescribeKey
            Resource: !Sub arn:${AWS::Partition}:kms:${AWS::Region}:${AWS::AccountId}:key/*
            Condition:
              Bool: {aws:ViaAWSService: "true"}
          # Redshift keeps a managed password with its caller's permissions. After a resume, update
          # itself describes the secret, and rotates it if rotation has stopped.
          - Effect: Allow
            Action:
              - secretsmanager:CreateSecret
              - secretsmanager:DeleteSecret
              - secretsmanager:DescribeSecret
              - secretsmanager:RotateSecret
              - secretsmanager:TagResource
              - secretsmanager:UpdateSecret
            Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:redshift!*
          - Effect: Allow
            Action:
              - ec2:DescribeAccountAttributes
              - ec2:DescribeAddresses
              - ec2:DescribeAvailabilityZones
              - ec2:DescribeInternetGateways
              - ec2:DescribeNetworkAcls
              - ec2:DescribeNetworkInterfaces
              - ec2:DescribeRouteTables
              - ec2:DescribeSecurityGroupRules
              - ec2:DescribeSecurityGroups
              - ec2:DescribeSubnets
              - ec2:DescribeVpcAttribute
              - ec2:DescribeVpcEndpoints
              - ec2:DescribeVpcs
              - secretsmanager:GetRandomPassword
            Resource: "*"
          # Only while Redshift connects a cluster on the function's behalf.
          - Effect: Allow
            Action:
              - ec2:AllocateAddress
              - ec2:AssociateAddress
              - ec2:CreateNetworkInterface
              - ec2:CreateSecurityGroup
              - ec2:CreateVpcEndpoint
              - ec2:ModifyNetworkInterfaceAttribute
              - ec2:ModifyVpcEndpoint
            Resource: "*"
            Condition:
              Bool: {aws:ViaAWSService: "true"}

  IntakeRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      ManagedPolicyArns: [!Ref EnginePolicy, !Ref AskStacksPolicy]
      Policies:
        - PolicyName: intake
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: kms:GenerateDataKey, Resource: !Ref KeyArn}
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !Ref EventQueueArn

  # These four have fixed names, because Google and Azure trust a role by its name.
  CreateRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Sub ${Deployment}-${AWS::Region}-create
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      ManagedPolicyArns: [!Ref EnginePolicy, !Ref LookPolicy, !Ref ConfigurePolicy]
      Policies:
        - PolicyName: create
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !Ref CreateQueueArn
              - Effect: Allow
                Action: [redshift:CreateCluster, redshift:CreateTags]
                Resource: !Sub arn:${AWS::Partition}:redshift:${AWS::Region}:${AWS::AccountId}:cluster:*
                Condition:
                  "Null": {aws:RequestTag/longhaul-owner: "false"}
              # A restore cannot carry tags. It needs both the cluster and the snapshot.
              - Effect: Allow
                Action: redshift:RestoreFromClusterSnapshot
                Resource: !Sub arn:${AWS::Partition}:redshift:${AWS::Region}:${AWS::AccountId}:cluster:*
              - !If
                - HasSnapshots
                - {Effect: Allow, Action: redshift:RestoreFromClusterSnapshot, Resource: !Ref SnapshotArns}
                - !Ref AWS::NoValue
              - Effect: Allow
                Action: iam:CreateServiceLinkedRole
                Resource: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/aws-service-role/redshift.amazonaws.com/*
                Condition:
                  StringEquals: {iam:AWSServiceName: redshift.amazonaws.com}

  UpdateRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Sub ${Deployment}-${AWS::Region}-update
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      ManagedPolicyArns: [!Ref EnginePolicy, !Ref LookPolicy, !Ref ConfigurePolicy]
      Policies:
        - PolicyName: update
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !Ref UpdateQueueArn
              - Effect: Allow
                Action:
                  - redshift:CreateClusterSnapshot
                  - redshift:CreateTags
                  - redshift:DeleteTags
                  - redshift:DisableLogging
                  - redshift:DisableSnapshotCopy
                  - redshift:EnableLogging
                  - redshift:EnableSnapshotCopy
                  - redshift:FailoverPrimaryCompute
                  - redshift:ModifyCluster
                  - redshift:ModifyClusterDbRevision
                  - redshift:ModifyClusterIamRoles
                  - redshift:ModifyClusterMaintenance
                  - redshift:ModifySnapshotCopyRetentionPeriod
                  - redshift:PauseCluster
                  - redshift:RebootCluster
                  - redshift:ResizeCluster
                  - redshift:ResumeCluster
                  - redshift:RotateEncryptionKey
                Resource: !Sub arn:${AWS::Partition}:redshift:${AWS::Region}:${AWS::AccountId}:cluster:*
                Condition:
                  "Null": {aws:ResourceTag/longhaul-owner: "false"}
              # To mark a restored cluster, which can have any name, or else only to adopt one.
              - !If
                - MarksClusters
                - Effect: Allow
                  Action: redshift:CreateTags
                  Resource: !If
                    - HasSnapshots
                    - !Sub arn:${AWS::Partition}:redshift:${AWS::Region}:${AWS::AccountId}:cluster:*
                    - !Split
                      - ","
                      - !Join ["", ["arn:*:redshift:*:*:cluster:", !Join [",arn:*:redshift:*:*:cluster:", !Ref AdoptableIds]]]
                  Condition:
                    ForAllValues:StringEquals: {aws:TagKeys: longhaul-owner}
                    "Null": {aws:RequestTag/longhaul-owner: "false"}
                - !Ref AWS::NoValue
              # ModifyCluster depends on it for a cluster with a custom domain name.
              - Effect: Allow
                Action: acm:DescribeCertificate
                Resource: !Sub arn:${AWS::Partition}:acm:${AWS::Region}:${AWS::AccountId}:certificate/*
              - Effect: Allow
                Action: redshift:CreateClusterSnapshot
                Resource: !Sub arn:${AWS::Partition}:redshift:${AWS::Region}:${AWS::AccountId}:snapshot:*
              - Effect: Allow
                Action: [redshift:PutResourcePolicy, redshift:DeleteResourcePolicy]
                Resource: !Sub arn:${AWS::Partition}:redshift:${AWS::Region}:${AWS::AccountId}:namespace:*

  DeleteRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Sub ${Deployment}-${AWS::Region}-delete
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      ManagedPolicyArns: [!Ref EnginePolicy, !Ref LookPolicy]
      Policies:
        - PolicyName: delete
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !Ref DeleteQueueArn
              - Effect: Allow
                Action: [redshift:DeleteCluster, redshift:CreateClusterSnapshot]
                Resource: !Sub arn:${AWS::Partition}:redshift:${AWS::Region}:${AWS::AccountId}:cluster:*
                Condition:
                  "Null": {aws:ResourceTag/longhaul-owner: "false"}
              - Effect: Allow
                Action: redshift:CreateClusterSnapshot
                Resource: !Sub arn:${AWS::Partition}:redshift:${AWS::Region}:${AWS::AccountId}:snapshot:*
              - Effect: Allow
                Action: [secretsmanager:DeleteSecret, secretsmanager:DescribeSecret]
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:redshift!*
                Condition:
                  Bool: {aws:ViaAWSService: "true"}

  PollRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Sub ${Deployment}-${AWS::Region}-poll
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      ManagedPolicyArns: [!Ref EnginePolicy, !Ref LookPolicy, !Ref AskStacksPolicy]
      Policies:
        - PolicyName: poll
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !Ref PollQueueArn

  SweepRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      ManagedPolicyArns: [!Ref EnginePolicy]
      Policies:
        - PolicyName: sweep
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: dynamodb:Query, Resource: !Sub "${TableArn}/index/due"}
              # Only for the removal guard.
              - {Effect: Allow, Action: dynamodb:Scan, Resource: !Ref TableArn}

  DeployerPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: !Sub Deploy stacks whose resources ${Deployment} manages
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # With no qualifier, so that it leaves out the alias that takes events.
          - Effect: Allow
            Action: lambda:InvokeFunction
            Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${Deployment}-intake

  OperatorPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: !Sub Look at and act on everything that ${Deployment} manages
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # Longhaul's outputs, and whether a resource's stack still lists it.
          - Effect: Allow
            Action: [cloudformation:DescribeStacks, cloudformation:ListStackResources]
            Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/*
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:Scan]
            Resource: !Ref TableArn
          - Effect: Allow
            Action: logs:FilterLogEvents
            Resource: !Ref LogsArn
          - Effect: Allow
            Action: [sqs:SendMessage, sqs:GetQueueAttributes]
            Resource: !Ref EventQueueArn
          - Effect: Allow
            Action:
              - sqs:CancelMessageMoveTask
              - sqs:DeleteMessage
              - sqs:GetQueueAttributes
              - sqs:GetQueueUrl
              - sqs:ListMessageMoveTasks
              - sqs:ReceiveMessage
              - sqs:StartMessageMoveTask
            Resource: !Ref DeadEventQueueArn

# Not with Fn::GetAtt, which ministack loses for a role that a nested stack's update leaves unchanged.
Outputs:
  DeployerPolicyArn: {Value: !Ref DeployerPolicy}
  OperatorPolicyArn: {Value: !Ref OperatorPolicy}
  RoleArns:
    Value: !Join
      - ","
      - - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${IntakeRole}
        - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${CreateRole}
        - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${UpdateRole}
        - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${DeleteRole}
        - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${PollRole}
        - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${SweepRole}
  IntakeRoleArn: {Value: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${IntakeRole}"}
  CreateRoleArn: {Value: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${CreateRole}"}
  UpdateRoleArn: {Value: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${UpdateRole}"}
  DeleteRoleArn: {Value: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${DeleteRole}"}
  PollRoleArn: {Value: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${PollRole}"}
  SweepRoleArn: {Value: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${SweepRole}"}
