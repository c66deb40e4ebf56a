"""The network: embedding, attention and output slots, filled by a `NetworkConfig`."""
