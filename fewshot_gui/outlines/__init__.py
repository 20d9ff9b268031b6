"""Outlining objects from a box or a click, and measuring them. It knows nothing of projects."""
