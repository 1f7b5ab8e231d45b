version: v2
modules:
  - path: protos
lint:
  use:
    - STANDARD
    - COMMENT_SERVICE
    - COMMENT_RPC
    - COMMENT_ENUM
  except:
    # An RPC that answers with a resource returns the resource itself, as its REST route does.
    - RPC_RESPONSE_STANDARD_NAME
    - RPC_REQUEST_RESPONSE_UNIQUE
  ignore:
    # Copied from googleapis-common-protos by `make lint`.
    - protos/google
# Against protos/released.binpb. buf excepts a rule for a whole file, so tests/rpc/test_breaking_changes.py also holds
# each exception to the RPCs and fields that are named here.
breaking:
  use:
    - FILE
    - FIELD_NO_DELETE_UNLESS_NUMBER_RESERVED
    - FIELD_NO_DELETE_UNLESS_NAME_RESERVED
  ignore:
    - protos/google
  ignore_only:
    # Reason: these RPCs declare that they are safe to repeat, which they were before. Upgrade step: none.
    RPC_SAME_IDEMPOTENCY_LEVEL:
      - protos/tenon/identity/v1/directory.proto # ListAllUsers, ListAllOrganizations
      - protos/tenon/identity/v1/sessions.proto # SignIn
      - protos/tenon/marketplace/v1/catalog.proto # PublishArtifact, YankRelease
      - protos/tenon/metadata/v1/installs.proto # ListInstalled, RehearseInstall
      - protos/tenon/records/v1/queries.proto # QueryRecords
    # Reason: it only answered NOT_IMPLEMENTED. Upgrade step: call tenon.automation.v1.RunService.TriggerFlow.
    RPC_NO_DELETE:
      - protos/tenon/metadata/v1/automation.proto # TriggerFlow
    MESSAGE_NO_DELETE:
      - protos/tenon/metadata/v1/automation.proto # TriggerFlowRequest, TriggerFlowResponse
    FIELD_NO_DELETE:
      # Reason: no service, client or page read it. Upgrade step: take the revision from HistoryService.ListChanges.
      - protos/tenon/metadata/v1/installs.proto # ListInstalledResponse.revision
      # Reason: the same. Upgrade step: take the revision as above, and `managed` from PackageService.GetPackage.
      - protos/tenon/registry/v1/registry.proto # GetObjectResponse.position, ServedItem.managed
