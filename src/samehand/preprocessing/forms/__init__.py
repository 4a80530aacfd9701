"""Removal of print, rules, boxes and stamps from the image of one word or signature."""
