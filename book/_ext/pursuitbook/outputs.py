"""Read the stored outputs of code cells, and convert them to Markdown."""

from nbformat import NotebookNode

type Cells = list[NotebookNode]
type Attachments = dict[str, dict[str, str]]  # file name -> MIME type -> base64 data

VALUES_MIME_TYPE = "application/vnd.pursuitlib.values+json"  # as written by `plots.glue`


def get_mime_bundles(cell: NotebookNode) -> list[NotebookNode]:
    """Return the ``data`` of each output of `cell` that has any."""
    return [output.data for output in cell.get("outputs", []) if "data" in output]


def find_image_mime_type(bundle: NotebookNode) -> str | None:
    """Return the first image MIME type in `bundle`, or None."""
    return next((mime_type for mime_type in bundle if mime_type.startswith("image/")), None)


def get_output_metadata(output: NotebookNode, key: str) -> str | None:
    """Return ``output.metadata[key]``, or None. Stream outputs have no metadata."""
    return output.get("metadata", {}).get(key)


def collect_values(cells: Cells) -> dict[str, str]:
    """Return the formatted values that `plots.glue` recorded in `cells`, by name."""
    values: dict[str, str] = {}
    for cell in cells:
        for bundle in get_mime_bundles(cell):
            values.update(bundle.get(VALUES_MIME_TYPE, {}))
    return values


def collect_frame_archive_names(cells: Cells) -> list[str]:
    """Return the file name in book/frames/ of each explorer in `cells`."""
    names = []
    for cell in cells:
        for output in cell.get("outputs", []):
            if name := get_output_metadata(output, "frames"):
                names.append(name)
    return names


def convert_to_markdown(outputs: list[NotebookNode], attachments: Attachments) -> list[str]:
    """Return a Markdown block for each of `outputs` that displays anything.

    Each image is moved to `attachments`, and replaced in its output by the attachment's name.
    """
    blocks = []
    for output in outputs:
        bundle = output.get("data", {"text/plain": output.get("text")})
        if mime_type := find_image_mime_type(bundle):
            name = f"figure-{len(attachments) + 1}.{mime_type.removeprefix('image/')}"
            attachments[name] = {mime_type: bundle[mime_type]}
            bundle[mime_type] = name
            blocks.append(f"![The solution's figure](attachment:{name})")
        elif "text/markdown" in bundle:
            blocks.append(bundle["text/markdown"])
        elif bundle["text/plain"]:
            blocks.append(f"```text\n{bundle['text/plain'].rstrip()}\n```")
    return blocks
