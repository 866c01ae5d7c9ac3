"""The targets by name."""

from fuzz import replies, specs, tasks, templates

TARGETS = {
    "specs": specs.FILES,
    "set": specs.OVERRIDES,
    "templates": templates.TEMPLATES,
    "replies": replies.REPLIES,
    "tasks": tasks.SAVED_REPLIES,
}
