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
