"""Viewsets: views that run for screens, with their snapshots and change lists."""
