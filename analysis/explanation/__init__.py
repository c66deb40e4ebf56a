"""Attention maps, occlusion and counterfactuals."""
