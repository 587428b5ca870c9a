"""What the service and its subscribers agree on: messages, endpoints and keys."""
