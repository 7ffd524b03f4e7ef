"""Pulls from MQTT, Home Assistant, cameras and microphones."""
