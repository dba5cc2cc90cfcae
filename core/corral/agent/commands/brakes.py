"""Brakes."""

from corral.agent.commands.handler import Handlers

HANDLERS: Handlers = {}
