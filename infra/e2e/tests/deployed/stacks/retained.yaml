Parameters:
  Nodes: {Type: Number, Default: 2}

Resources:
  Warehouse:
    Type: Custom::RedshiftCluster
    DeletionPolicy: Retain
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      ClusterIdentifier: sales
      NodeType: ra3.xlplus
      NumberOfNodes: !Ref Nodes
      MasterUsername: steward
      DeletionProtection: true
