"""The modules that make up the app. Each has a `router`, and may have `ITEM_KINDS`."""

FEATURE_MODULES = (
    "samehand.web.background",
    "samehand.web.cases",
    "samehand.web.casework.exhibit_views",
    "samehand.web.casework.routes",
    "samehand.web.charts.routes",
    "samehand.web.collection",
    "samehand.web.items",
    "samehand.web.tasks.classes",
    "samehand.web.tasks.collection_groups",
    "samehand.web.tasks.collection_pages",
    "samehand.web.tasks.collection_search",
    "samehand.web.tasks.examples",
    "samehand.web.tasks.laboratory",
    "samehand.web.tasks.writer_changes",
    "samehand.web.viewing",
)
