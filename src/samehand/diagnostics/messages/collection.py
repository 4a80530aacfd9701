"""The collection file, indexing, searching and grouping."""

from samehand.diagnostics.messages import Message

MESSAGES = {
    "damaged": Message(
        "{name} is damaged:", "restore it from a backup, or index the scans into a new file"
    ),
    "disk_full": Message(
        "{name} cannot grow, because the disk is full:",
        "free some space and run the same command again; the pages stored so far are kept",
    ),
    "io_error": Message(
        "{name} cannot be read or written:",
        "check the disk and its space, and run the same command again; the pages stored so far "
        "are kept",
    ),
    "locked": Message(
        "{name} is still locked by another program:",
        "close that and run the same command again; the pages stored so far are kept",
    ),
    "read_only": Message(
        "{name} is read-only and must be changed:", "copy it to a folder of your own"
    ),
    "cannot_open": Message("{name} cannot be opened:", "check its folder and its permissions"),
    "wrong_format": Message(
        "{name} is not a samehand collection:", "name the collection file first"
    ),
    "memory_limit": Message("{name} is past its limit of 1 GiB:", "use a file"),
    "is_directory": Message("{name} is a folder:", "name the collection file first"),
    "not_found": Message("there is no collection {name}:", "make it with {@command:index}"),
    "newer_format": Message("{name} was made by a newer samehand:", "upgrade samehand to open it"),
    "concurrent_version": Message(
        "{name} is being written by another version of samehand:",
        "wait for that to end, and use one version everywhere",
    ),
    "empty": Message("{name} holds no handwriting:", "add some with {@command:index}."),
    "dask_missing": Message("{@option:scheduler} needs Dask:", "pip install 'dask[distributed]'"),
    "scheduler_unreachable": Message(
        "no Dask scheduler answers at {address}:",
        "start one with `dask scheduler`, and give the address that it prints",
    ),
    "cluster_failed": Message(
        "the cluster at {address} stopped working ({error}):",
        "see that its workers run this samehand, and run the same command again; the pages stored "
        "so far are kept",
    ),
    "workers_killed": Message("{path} ended every worker that read it:", "give them more memory"),
    "worker_version": Message(
        "a worker runs another version of samehand, and vectors of two models are never mixed:",
        "install this version on every worker",
    ),
    "file_changed": Message("{path} changed while it was read:", "index it again"),
    "read_failed": Message(
        "{path} could not be read ({error}):", "please report this, with the file if you may"
    ),
    "scan_too_large": Message(
        "{name} is past the limit of {max_mib} MiB for a scan that a collection keeps:", "split it"
    ),
    "scan_missing": Message("the scan of {name} is not kept, or has changed:", "add it again"),
    "group_not_found": Message(
        "the collection has no such group, perhaps because it was grouped again:",
        "list the groups anew",
    ),
    "refused_page_in_group": Message("{name} was refused, so it cannot join a group."),
    "unsupported_input": Message(
        "a collection holds files:", "give paths, or Source(file_bytes, name=...)"
    ),
    "split_without_manifest": Message(
        "{path} is no manifest, so it has no splits:", "leave out {@option:split}"
    ),
    "conflicting_writers": Message(
        "{manifest} gives {path} a second writer:", "delete one of its rows"
    ),
    "nothing_to_remove": Message("say what to remove:", "name files or folders, or a writer"),
    "empty_path": Message("a path is empty:", "name a file or a folder"),
    "pages_not_found": Message("the collection holds no such pages:", "see {@command:list_pages}"),
    "path_not_found": Message(
        "the collection holds nothing from {path}:", "see {@command:list_pages}"
    ),
    "writer_not_found": Message(
        "the collection has no writer {writer!r}:", "see {@command:list_pages}"
    ),
    "ambiguous_writer": Message(
        "the label {writer!r} comes from several manifests, so it may mean several people:",
        "name the files to remove",
    ),
    "invalid_threshold": Message(
        "{@option:threshold} must be a number:", "give a log10 ratio, such as 2"
    ),
    "invalid_top": Message("{@option:top} must be 1 or more:", "say how many matches to show."),
    "questioned_copy": Message("{name} shows the questioned writing itself, so it is no match."),
    "alike_hands": Message(
        "This collection's writers are more alike than the population's, as pupils of one school "
        "are, so the best ratio may be about {factor:,} times too high:",
        "weigh it against a population of such writers, from {@command:calibrate}.",
    ),
    "only_copies": Message(
        "The collection holds only the questioned writing itself:", "add other pages."
    ),
    "pages_not_searched": Message("About {page_count:,} of the pages were not searched. {cause}"),
    "inconsistent_label": Message(
        "The pages with this label are clearly in more than one hand:", "check the labels."
    ),
}
