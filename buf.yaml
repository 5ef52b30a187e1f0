version: v2
lint:
  use:
    - STANDARD
  # As in Google's API guidelines, a method on a resource returns that resource.
  except:
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_RESPONSE_STANDARD_NAME
