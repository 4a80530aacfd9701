"""Upload limits. Uploads are held in memory, so these bound the size of the process."""

DEFAULT_UPLOAD_MIB = 512
"""For one request. An uncompressed colour A4 scan at 1200 dpi takes 400."""
IMPORT_PATH = "/api/items/import"
"""Its body is streamed to the disk, so no limit applies: every export can be imported."""
UPLOAD_BUDGET_FACTOR = 4
"""Once all requests together hold this many times the limit, all but the oldest wait, unread."""
UPLOAD_IDLE_TIMEOUT_S = 30
"""An upload that sends nothing for this long is dropped, which frees its memory."""
