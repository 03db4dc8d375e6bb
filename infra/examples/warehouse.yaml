AWSTemplateFormatVersion: "2010-09-09"
Description: A two-node Redshift warehouse, managed by Longhaul.

Parameters:
  SubnetGroup:
    Description: The Redshift subnet group that places the cluster in your VPC. Empty for the default VPC.
    Type: String
    Default: ""

Resources:
  Warehouse:
    Type: Custom::RedshiftCluster
    Properties:
      ServiceToken:
        Fn::ImportValue: longhaul-ServiceToken
      NodeType: ra3.xlplus
      NumberOfNodes: 2
      DBName: analytics
      # With no password given, Redshift keeps one in Secrets Manager.
      MasterUsername: steward
      ClusterSubnetGroupName: !Ref SubnetGroup
      AutomatedSnapshotRetentionPeriod: 7
      PreferredMaintenanceWindow: sun:05:00-sun:05:30
      Tags:
        team: data

Outputs:
  Host:
    Value: !GetAtt Warehouse.Endpoint.Address
  Port:
    Value: !GetAtt Warehouse.Endpoint.Port
  PasswordSecret:
    Value: !GetAtt Warehouse.MasterPasswordSecretArn
