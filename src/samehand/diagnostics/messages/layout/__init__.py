"""Messages about PAGE XML and ALTO layout files."""

from samehand.diagnostics.messages import Message

_EXPORT = "export it again as PAGE XML or ALTO"

MESSAGES = {
    "too_large": Message(
        "{name} is past the limit of {max_mib} MiB for a layout file:", "export one for each page"
    ),
    "invalid_xml": Message("{name} is not valid XML (line {line}):", _EXPORT),
    "has_doctype": Message("{name} declares a document type, which is never read:", _EXPORT),
    "no_page": Message("{name} describes no page:", _EXPORT),
    "invalid_coordinates": Message("{name} has invalid coordinates on line {line}:", _EXPORT),
    "unknown_size": Message(
        "{name} is not measured in pixels, and gives no page size:", "export it in pixels"
    ),
    "image_not_found": Message(
        "{name} names the image {image_name!r}, which is not there:",
        "put the image beside it, or in the folder above",
    ),
    "image_not_given": Message(
        "{name} names the image {image_name!r}, which was not given:", "give both files together"
    ),
    "ambiguous_image": Message(
        "{name} names the image {image_name!r}, and several files have that name:",
        "give each pair separately",
    ),
    "size_mismatch": Message(
        "{name} describes a page of {layout_size}, but {image_name} has {image_size} pixels:",
        "use the image that the layout was drawn on, neither cropped nor turned",
    ),
    "unknown_page": Message(
        "{name} does not say which page of {image_name} it describes:",
        "save that page as an image of its own",
    ),
    "no_text_zone": Message("{name} has no text zone:", "segment the page, or give its image"),
    "zone_not_found": Message(
        "{name} has no zone of the type {zones}:", "its types are {available_zones}"
    ),
    "region_outside_zones": Message(
        "the region is outside the zones of {name}:", "choose another, or leave it out"
    ),
    "zone_without_layout": Message(
        "{@option:zone} chooses zones of PAGE XML and ALTO files, and none was given:",
        "give the layout files, or leave it out",
    ),
    "invalid_format": Message("{value!r} is not a layout format:", "choose page or alto"),
    "output_exists": Message("{path} exists, and may have been edited:", "choose a new folder"),
}
