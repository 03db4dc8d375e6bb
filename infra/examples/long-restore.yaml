Description: A restore that may take five hours, and a parameter that gets its endpoint

Resources:
  Warehouse:
    Type: Custom::RedshiftCluster
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      SnapshotIdentifier: sales-final
      NodeType: ra3.xlplus
      NumberOfNodes: 2
      OnDeadline: Continue

  Wait1:
    Type: Custom::LonghaulWait
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      Resource: !Ref Warehouse
      OperationId: !GetAtt Warehouse.OperationId

  Wait2:
    Type: Custom::LonghaulWait
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      Resource: !Ref Warehouse
      OperationId: !GetAtt Wait1.OperationId

  Wait3:
    Type: Custom::LonghaulWait
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      Resource: !Ref Warehouse
      OperationId: !GetAtt Wait2.OperationId

  Wait4:
    Type: Custom::LonghaulWait
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      Resource: !Ref Warehouse
      OperationId: !GetAtt Wait3.OperationId

  Wait5:
    Type: Custom::LonghaulWait
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      Resource: !Ref Warehouse
      OperationId: !GetAtt Wait4.OperationId

  Address:
    Type: AWS::SSM::Parameter
    Properties:
      Type: String
      Value: !GetAtt Wait5.Endpoint.Address

Outputs:
  Address:
    Value: !GetAtt Wait5.Endpoint.Address
