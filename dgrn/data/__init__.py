"""Validated inputs."""
