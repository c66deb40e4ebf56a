"""Devices, precisions, threads and Ray."""
