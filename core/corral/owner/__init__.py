"""What an owner does. The window and the CLI are skins over these use cases."""
