"""Dataset readers for the layouts in docs/formats.md."""

from qa_data.readers.dataset_reader import read_dataset
from qa_data.readers.preview import FilePreview, infer_data_columns, preview_file

__all__ = ["FilePreview", "infer_data_columns", "preview_file", "read_dataset"]
