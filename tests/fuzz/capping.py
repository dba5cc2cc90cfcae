"""Caps on this process, so that a runaway fails instead of taking the machine."""

import resource
import time

import psutil


def cap(seconds, mebibytes=1024):
    """So much more CPU time and address space than it has used so far."""
    most = {
        resource.RLIMIT_CPU: round(time.process_time() + seconds),
        resource.RLIMIT_AS: psutil.Process().memory_info().vms + (mebibytes << 20),
    }
    for kind, soft in most.items():
        resource.setrlimit(kind, (soft, resource.getrlimit(kind)[1]))
