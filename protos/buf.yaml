version: v2
lint:
  use:
    - STANDARD
    - COMMENT_SERVICE
    - COMMENT_RPC
    - COMMENT_MESSAGE
    - COMMENT_ENUM
  ignore_only:
    # The four encoder services are one contract, so they share their messages. Each keeps its
    # own name so that all four can be served, and probed, on one port.
    RPC_REQUEST_RESPONSE_UNIQUE:
      - mirepoix/v1/encoder_service.proto
breaking:
  use:
    - FILE
